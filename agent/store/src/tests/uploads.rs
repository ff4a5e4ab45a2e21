//! What is uploaded, in which order, and what is kept until it has been.

use super::*;

const ROOM: Room = Room { records: 500, bytes: 1 << 20 };

fn ids(shipment: &Shipment) -> Vec<String> {
    let id = |body: &String| serde_json::from_str::<Record>(body).unwrap().id().to_owned();
    shipment.records.values().flatten().map(id).collect()
}

impl Fixture {
    /// Stores a call for each word of `commands`.
    fn calls(&mut self, user: &str, commands: &str) {
        for command in commands.split_whitespace() {
            self.see("hook", EXACT, Event { user: user.into(), ..exec(user, "", command) });
        }
    }

    fn queue(&mut self, owed: Owed) {
        while self.store.write(|writer| writer.queue(owed)).unwrap() {}
    }

    /// Delivers one upload of new records, and gives their ids.
    fn deliver(&mut self, room: Room) -> Vec<String> {
        let shipment = self.store.shipment(Lane::New, room, None).unwrap();
        self.store.write(|writer| writer.set_delivered(&shipment)).unwrap();
        ids(&shipment)
    }

    fn losses(&self) -> i64 {
        self.store.usage().unwrap().iter().map(|usage| usage.tally.losses).sum()
    }

    /// Applies the limits as if this many days had passed beyond the records' age.
    fn expire(&mut self, days_later: i64, owed: Owed) {
        let keep_since = time::now() + 1 + days_later * time::DAY;
        self.trim(&Limits { keep_since, records_per_user: 1000, owed });
        assert!(self.store.verify().unwrap().is_ok());
    }
}

#[test]
fn a_finding_ships_with_the_five_actions_around_it_and_no_other_event() {
    let mut fixture = Fixture::new();
    fixture.calls("dev", "1 2 3 4 5 6 7 forbidden 9 10 11 12 13 14");
    assert_eq!(fixture.store.pending(Owed::Findings).unwrap(), 1);
    fixture.queue(Owed::Findings);
    assert_eq!(fixture.store.pending(Owed::Findings).unwrap(), 1);
    assert_eq!(
        fixture.deliver(ROOM),
        ["e3", "e4", "e5", "e6", "e7", "e8", "f-e8", "e9", "e10", "e11", "e12", "e13"]
    );
    // A change to all events would send everything after the finding. The console drops the five repeats.
    assert_eq!([Owed::Findings, Owed::Everything].map(|owed| fixture.store.pending(owed).unwrap()), [0, 6]);
}

#[test]
fn events_that_were_queued_stay_on_the_device_once_the_policy_says_findings() {
    let mut fixture = Fixture::new();
    fixture.calls("dev", "1 2");
    fixture.queue(Owed::Everything);
    fixture.queue(Owed::Findings);
    assert_eq!(fixture.deliver(ROOM).len(), 0);
}

#[test]
fn a_flood_holds_back_neither_another_user_nor_a_finding() {
    let mut fixture = Fixture::new();
    fixture.calls("eve", &"flood ".repeat(600));
    fixture.calls("eve", "forbidden");
    fixture.calls("zoe", "ls");
    fixture.queue(Owed::Everything);
    for room in [Room { records: 20, ..ROOM }, Room { bytes: 8000, ..ROOM }] {
        let first = ids(&fixture.store.shipment(Lane::New, room, None).unwrap());
        assert!(
            first.len() < 40 && first.contains(&"f-e601".into()) && first.contains(&"e602".into()),
            "{first:?}"
        );
    }
    let mut delivered = 0;
    while fixture.store.pending(Owed::Everything).unwrap() > 0 {
        delivered += fixture.deliver(ROOM).len();
    }
    assert_eq!((delivered, outbox::shipped_through(&fixture.store.db).unwrap()), (603, 603));
}

#[test]
fn users_who_do_not_fit_in_one_upload_begin_the_next() {
    let mut fixture = Fixture::new();
    for user in ["a", "b", "c"] {
        fixture.calls(user, "1 2");
    }
    fixture.queue(Owed::Everything);
    let room = Room { records: 2, ..ROOM };
    let first = fixture.store.shipment(Lane::New, room, None).unwrap();
    let second = fixture.store.shipment(Lane::New, room, first.last_user.as_deref()).unwrap();
    assert_eq!([ids(&first), ids(&second)], [["e1", "e3"], ["e1", "e5"]]);
}

#[test]
fn halving_finds_the_record_at_fault_and_gives_none_up() {
    let mut fixture = Fixture::new();
    fixture.calls("dev", &"ls ".repeat(200));
    fixture.queue(Owed::Everything);
    let mut requests = 0;
    for lane in [Lane::New, Lane::Suspect] {
        while fixture.store.count_in(lane).unwrap() > 0 {
            let shipment = fixture.store.shipment(lane, ROOM, None).unwrap();
            let is_refused = shipment.records.contains_key(&77);
            let answer = |writer: &mut Writer| {
                if is_refused { writer.set_refused(&shipment) } else { writer.set_delivered(&shipment) }
            };
            fixture.store.write(answer).unwrap();
            requests += 1;
        }
    }
    assert!(requests <= 20, "{requests} requests");
    assert_eq!(ids(&fixture.store.shipment(Lane::Refused, ROOM, None).unwrap()), ["e77"]);
    assert_eq!((fixture.store.pending(Owed::Everything).unwrap(), fixture.losses()), (1, 0));
    assert_eq!(outbox::shipped_through(&fixture.store.db).unwrap(), 76, "0.1.0 would go on from here");
}

#[test]
fn what_the_first_release_uploaded_meanwhile_is_not_owed() {
    let mut fixture = Fixture::new();
    fixture.calls("dev", "1 2 3");
    fixture.queue(Owed::Everything);
    fixture.store.write(|writer| writer.set_note("shipped through", &2)).unwrap();
    fixture.queue(Owed::Everything);
    assert_eq!(fixture.deliver(ROOM), ["e3"]);
}

#[test]
fn an_unsent_finding_and_its_context_outlive_retention_until_they_are_delivered() {
    let mut fixture = Fixture::new();
    fixture.calls("dev", "1 2 3 4 5 6 forbidden 8 9 10 11 12 expired-later");
    fixture.expire(1, Owed::Findings);
    assert_eq!(fixture.ids(Kind::Event), Vec::from_iter((2..=12).map(|number| format!("e{number}"))));
    fixture.store.purge().unwrap();
    assert!(!fixture.on_disk().contains("expired-later"));

    assert_eq!(fixture.deliver(ROOM).len(), 12);
    fixture.expire(1, Owed::Findings);
    assert_eq!((fixture.store.records(&Filter::default(), 100).unwrap().len(), fixture.losses()), (0, 0));
}

#[test]
fn records_that_were_delivered_behind_a_refused_one_still_expire() {
    let mut fixture = Fixture::new();
    fixture.calls("dev", "1 2 3");
    fixture.expire(1, Owed::Everything);
    let first = fixture.store.shipment(Lane::New, Room { records: 1, ..ROOM }, None).unwrap();
    fixture.store.write(|writer| writer.set_refused(&first)).unwrap();
    fixture.deliver(ROOM);
    fixture.expire(1, Owed::Everything);
    assert_eq!(fixture.ids(Kind::Event), ["e1"]);
}

#[test]
fn owed_records_go_a_year_late_and_count_as_lost_and_with_no_console_nothing_is_owed() {
    for (days_later, owed, losses) in
        [(366, Owed::Everything, 3), (366, Owed::Findings, 1), (0, Owed::Nothing, 0)]
    {
        let mut fixture = Fixture::new();
        fixture.calls("dev", "ls forbidden");
        fixture.queue(Owed::Everything);
        fixture.expire(days_later, owed);
        assert_eq!(fixture.store.records(&Filter::default(), 100).unwrap().len(), 0);
        assert_eq!((fixture.losses(), fixture.store.pending(owed).unwrap()), (losses, 0));
    }
}

#[test]
fn a_users_limit_takes_unsent_findings_and_their_context_last() {
    let mut fixture = Fixture::new();
    fixture.calls("eve", "1 forbidden 3 4 5");
    fixture.calls("dev", "ls");
    let mut limits = Limits { keep_since: 0, records_per_user: 4, owed: Owed::Everything };
    fixture.trim(&limits);
    assert_eq!((fixture.ids(Kind::Event).join(" "), fixture.losses()), ("e1 e2 e5 e6".into(), 2));
    limits.records_per_user = 2;
    fixture.trim(&limits);
    assert_eq!((fixture.ids(Kind::Event).join(" "), fixture.losses()), ("e2 e6".into(), 4));
    assert_eq!(fixture.deliver(ROOM), ["e2", "f-e2", "e6"]);

    fixture.calls("eve", "7");
    fixture.trim(&limits);
    assert_eq!((fixture.ids(Kind::Event).join(" "), fixture.losses()), ("e6 e7".into(), 4));
    assert!(fixture.store.verify().unwrap().is_ok());
}
