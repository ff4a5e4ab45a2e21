//! The limits of a heartbeat and of an inventory. The device keeps to them, the console applies them again, and both count what they
//! leave out. A heartbeat's equal those of the first release's console, which drops the excess without saying so.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use hookward_events::inventory::{Account, Control, Item};
use hookward_events::{Coverage, CoverageState, text};
use serde::Serialize;

use crate::device::{Heartbeat, Inventory, LeftOut, LeftOutRows, Machine, McpServer};

/// The most that a device sends. A console takes 1 MiB, as does many a proxy in front of one.
pub const HEARTBEAT_BUDGET: usize = 768 * KIB;
/// Coverage rows, and MCP servers.
pub const MOST_ROWS: usize = 500;
/// Of an inventory.
pub const MOST_INVENTORY_ITEMS: usize = 2000;
const MOST_ACCOUNTS: usize = 100;
const TARGET_BYTES: usize = 400;
/// Groups, keys, errors, and a row's gaps and problems.
const MOST_ITEMS: usize = 32;
const NAME_BYTES: usize = 128;
const SENTENCE_BYTES: usize = 1000;
const USERS_NAMED: usize = 5;
const KIB: usize = 1024;
/// A row that takes more than this loses some of its detail, so that one user's rows cannot fill the budget.
const ROW_BYTES: usize = 4 * KIB;
const SERVERS_BYTES: usize = 128 * KIB;
/// The names of unlisted tools in all rows together. They never take more than a sixteenth of the budget.
const TOOLS_BYTES: usize = HEARTBEAT_BUDGET / TOOLS_SHARE;
const TOOLS_SHARE: usize = 16;
const MOST_TOOLS: usize = 2000;
/// Room for [`LeftOut`] and its sentence.
const SUMMARY_BYTES: usize = 4 * KIB;
const ELLIPSIS: &str = "…";

impl Heartbeat {
    /// For the console: applies the limits on the number of things and on the length of each text.
    pub fn bound(&mut self) {
        self.cut_texts();
        if self.has_too_many() {
            self.leave_out(None);
        }
    }

    /// For the device: applies those limits too, and leaves out what would take its JSON past `budget` bytes.
    pub fn fit(&mut self, budget: usize) {
        self.cut_texts();
        let is_too_large =
            json_bytes(self) + SUMMARY_BYTES > budget || json_bytes(&self.mcp_servers) > SERVERS_BYTES;
        if is_too_large || self.has_too_many() || !self.left_out.is_empty() {
            self.leave_out(Some(budget));
        }
    }

    fn has_too_many(&self) -> bool {
        let tools = || self.coverage.iter().flat_map(|row| &row.unlisted_tools);
        self.coverage.len().max(self.mcp_servers.len()) > MOST_ROWS
            || tools().count() > MOST_TOOLS
            || tools().map(json_bytes).sum::<usize>() > TOOLS_BYTES
            || self.coverage.iter().any(|row| row.unlisted_tools.len() > Coverage::MOST_UNLISTED_TOOLS)
            || self.errors.len().max(self.machine.groups.len()).max(self.policy.trusted_keys.len())
                > MOST_ITEMS
    }

    fn cut_texts(&mut self) {
        self.machine.cut_texts();
        let policy = &mut self.policy;
        let trail = &mut self.trail;
        cut(
            NAME_BYTES,
            [&mut self.run_id, &mut policy.mode, &mut trail.epoch, &mut trail.head, &mut trail.earlier_head],
        );
        cut(NAME_BYTES, &mut policy.trusted_keys);
        cut(NAME_BYTES, [&mut self.inventory_digest]);
        cut(SENTENCE_BYTES, policy.refused.iter_mut().map(|refused| &mut refused.reason));
        cut(SENTENCE_BYTES, &mut self.errors);
        for row in &mut self.coverage {
            cut_row(row);
        }
        for McpServer { agent, user, name, transport, target, .. } in &mut self.mcp_servers {
            cut(NAME_BYTES, [agent, user, name, transport]);
            cut(SENTENCE_BYTES, [target]);
        }
        self.left_out.users.truncate(USERS_NAMED);
        cut(NAME_BYTES, &mut self.left_out.users);
        for counted in std::mem::take(&mut self.left_out.coverage) {
            self.left_out.add_rows(counted.state, counted.rows);
        }
    }

    /// Applies the limits on numbers and, if one is given, the limit on bytes.
    fn leave_out(&mut self, byte_limit: Option<usize>) {
        let budget = byte_limit.unwrap_or(usize::MAX);
        let mut left_out = std::mem::take(&mut self.left_out);
        let earlier_sentence = left_out.sentence();
        self.errors.retain(|error| *error != earlier_sentence);
        add(&mut left_out.groups, self.machine.groups.len().saturating_sub(MOST_ITEMS));
        add(&mut left_out.trusted_keys, self.policy.trusted_keys.len().saturating_sub(MOST_ITEMS));
        self.machine.groups.truncate(MOST_ITEMS);
        self.policy.trusted_keys.truncate(MOST_ITEMS);

        let tools_room = (budget / TOOLS_SHARE).min(TOOLS_BYTES);
        add(&mut left_out.unlisted_tools, share_out_tools(&mut self.coverage, tools_room));

        let errors = std::mem::take(&mut self.errors);
        let rows = in_order_of_need(std::mem::take(&mut self.coverage));
        let servers = in_turns(std::mem::take(&mut self.mcp_servers), |server| &server.user, json_bytes);
        let mut room = budget.saturating_sub(json_bytes(self) + SUMMARY_BYTES);

        // One of the errors is reserved for the sentence that says what was left out.
        let errors = Taken::from(errors, MOST_ITEMS - 1, room / 8, json_bytes);
        room -= errors.bytes;
        let mut rows = Taken::from(rows, MOST_ROWS, room - (room / 5).min(SERVERS_BYTES), row_cost);
        room -= rows.bytes;
        if rows.kept.is_empty() && !rows.rest.is_empty() {
            // A console that does not know `left_out` must still see the worst state.
            rows.kept.push(rows.rest.remove(0));
        }
        let servers_room = if byte_limit.is_none() { room } else { room.min(SERVERS_BYTES) };
        let servers = Taken::from(servers, MOST_ROWS, servers_room, json_bytes);

        add(&mut left_out.errors, errors.rest.len());
        add(&mut left_out.mcp_servers, servers.rest.len());
        for row in &rows.rest {
            left_out.add_rows(row.state, 1);
        }
        let mut lost_by_user = BTreeMap::new();
        for user in
            rows.rest.iter().map(|row| &row.user).chain(servers.rest.iter().map(|server| &server.user))
        {
            *lost_by_user.entry(user.clone()).or_default() += 1;
        }
        left_out.name_users(lost_by_user);
        self.coverage = rows.kept;
        self.mcp_servers = servers.kept;
        self.errors = errors.kept;
        if !left_out.is_empty() {
            // The sentence is sent as an error, because every release of the console shows errors.
            self.errors.insert(0, left_out.sentence());
        }
        self.left_out = left_out;
    }
}

impl Inventory {
    /// Applies the limits, which are the same for a device and for the console. Each user gets an equal share.
    pub fn fit(&mut self) {
        cut(NAME_BYTES, [&mut self.digest]);
        for Item { agent, user, name, target, version, digest, source, plugin, .. } in &mut self.items {
            cut(NAME_BYTES, [agent, user, name, version, digest, plugin]);
            cut(TARGET_BYTES, [target, source]);
        }
        for Account { agent, user, kind, organisation, organisation_id } in &mut self.accounts {
            cut(NAME_BYTES, [agent, user, kind, organisation, organisation_id]);
        }
        if self.accounts.len() > MOST_ACCOUNTS {
            self.accounts = in_turns(std::mem::take(&mut self.accounts), |account| &account.user, |_| 1);
            self.accounts.truncate(MOST_ACCOUNTS);
        }
        // With no more items than this, the longest texts still fit.
        let surely_fits = self.items.len() <= HEARTBEAT_BUDGET / (4 * KIB);
        if !surely_fits {
            let room = HEARTBEAT_BUDGET.saturating_sub(json_bytes(&self.accounts));
            let items = in_turns(std::mem::take(&mut self.items), |item| &item.user, json_bytes);
            let items = Taken::from(items, MOST_INVENTORY_ITEMS, room, json_bytes);
            add(&mut self.left_out, items.rest.len());
            self.items = items.kept;
        }
    }
}

impl Machine {
    /// For an enrolment, which has no room to say what it leaves out. The first heartbeat does.
    pub fn bound(&mut self) {
        self.cut_texts();
        self.groups.truncate(MOST_ITEMS);
    }

    fn cut_texts(&mut self) {
        let Self { hostname, os, arch, hardware_serial, machine_id, hookward_version, groups, owner } = self;
        cut(NAME_BYTES, [hostname, os, arch, hardware_serial, machine_id, hookward_version, owner]);
        cut(NAME_BYTES, groups);
    }
}

impl LeftOut {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_alarms(&self) -> bool {
        self.coverage.iter().any(|counted| counted.state.is_alarm())
    }

    fn add_rows(&mut self, state: CoverageState, rows: u64) {
        match self.coverage.binary_search_by_key(&state, |counted| counted.state) {
            Ok(index) => self.coverage[index].rows = self.coverage[index].rows.saturating_add(rows),
            Err(index) => self.coverage.insert(index, LeftOutRows { state, rows }),
        }
    }

    /// Names the users who lost the most rows and servers, as far as there is room. Users who tie with one who is not
    /// named are not named either.
    pub fn name_users(&mut self, mut lost_by_user: BTreeMap<String, u64>) {
        lost_by_user.retain(|user, _| !user.is_empty() && !self.users.contains(user));
        let mut losses = Vec::from_iter(lost_by_user);
        losses.sort_by_key(|(_, lost)| Reverse(*lost));
        let room = USERS_NAMED.saturating_sub(self.users.len());
        let most_unnamed = losses.get(room).map_or(0, |(_, lost)| *lost);
        self.users.extend(losses.into_iter().filter(|(_, lost)| *lost > most_unnamed).map(|(user, _)| user));
    }

    fn sentence(&self) -> String {
        let rows =
            self.coverage.iter().map(|counted| (counted.rows, format!("{} coverage row", counted.state)));
        let others = [
            (self.mcp_servers, "MCP server"),
            (self.unlisted_tools, "unlisted tool"),
            (self.errors, "error"),
            (self.groups, "group"),
            (self.trusted_keys, "trusted key"),
        ];
        let mut parts = Vec::new();
        for (count, thing) in rows.chain(others.map(|(count, thing)| (count, thing.to_owned()))) {
            match count {
                0 => {}
                1 => parts.push(format!("1 {thing}")),
                _ => parts.push(format!("{count} {thing}s")),
            }
        }
        let mut sentence = format!("The report was too large, so these were left out: {}.", parts.join(", "));
        if !self.users.is_empty() {
            sentence += &format!(" The users with most left out: {}.", self.users.join(", "));
        }
        cut(SENTENCE_BYTES, [&mut sentence]);
        sentence
    }
}

fn add(total: &mut u64, count: usize) {
    *total = total.saturating_add(count as u64);
}

fn json_bytes<T: Serialize>(value: &T) -> usize {
    // With the comma that follows it in a list.
    serde_json::to_vec(value).map_or(0, |json| json.len() + 1)
}

/// In whole KiB, so that a counter which gains a digit does not change which rows are sent.
fn row_cost(row: &Coverage) -> usize {
    json_bytes(row).next_multiple_of(KIB)
}

/// A text that is cut ends in an ellipsis.
fn cut<'a>(bytes: usize, texts: impl IntoIterator<Item = &'a mut String>) {
    for value in texts {
        if value.len() > bytes {
            *value = format!("{}{ELLIPSIS}", text::cut(value, bytes - ELLIPSIS.len()));
        }
        // PostgreSQL stores no NUL, and JSON spends six bytes on each of these.
        let is_unprintable = |c: char| c.is_ascii_control() && !c.is_ascii_whitespace();
        if value.contains(is_unprintable) {
            *value = value.replace(is_unprintable, "?");
        }
    }
}

/// A list that is cut says so in its last item.
fn cut_list(list: &mut Vec<String>, most_items: usize, bytes: usize) {
    if list.len() > most_items {
        let more = list.len() - (most_items - 1);
        list.truncate(most_items - 1);
        list.push(format!("{more} more were left out"));
    }
    cut(bytes, list);
}

fn cut_row(row: &mut Coverage) {
    cut(
        NAME_BYTES,
        [&mut row.agent, &mut row.user, &mut row.version, &mut row.proof, &mut row.proof_agent_version],
    );
    let times = [&mut row.hooked_since, &mut row.last_hook_event, &mut row.last_use, &mut row.proof_time];
    cut(NAME_BYTES, times.into_iter().flatten());
    cut(SENTENCE_BYTES, [&mut row.reason, &mut row.remedy]);
    cut_list(&mut row.gaps, MOST_ITEMS, SENTENCE_BYTES);
    cut_list(&mut row.problems, MOST_ITEMS, SENTENCE_BYTES);
    cut_list(&mut row.protected_by, MOST_ITEMS, Coverage::TOOL_NAME_BYTES);
    cut(Coverage::TOOL_NAME_BYTES, &mut row.unlisted_tools);
    row.held_by.retain(|rule_id, _| Control::ALL.iter().any(|control| control.as_str() == rule_id));
}

fn shorten_row(row: &mut Coverage) {
    const SHORT_LIST: usize = 3;
    const SHORT_SENTENCE_BYTES: usize = 300;
    cut(SHORT_SENTENCE_BYTES, [&mut row.reason, &mut row.remedy]);
    cut_list(&mut row.gaps, SHORT_LIST, SHORT_SENTENCE_BYTES);
    cut_list(&mut row.problems, SHORT_LIST, SHORT_SENTENCE_BYTES);
}

/// Keeps as many names of unlisted tools as `room` holds, in equal shares for the users and the newest of each row
/// first. Gives how many it left out.
fn share_out_tools(rows: &mut [Coverage], room: usize) -> usize {
    struct Named {
        row: usize,
        place: usize,
        user: String,
        tool: String,
    }
    let total: usize = rows.iter().map(|row| row.unlisted_tools.len()).sum();
    let mut names = Vec::new();
    for (index, row) in rows.iter_mut().enumerate() {
        let tools = std::mem::take(&mut row.unlisted_tools).into_iter().take(Coverage::MOST_UNLISTED_TOOLS);
        names.extend(tools.enumerate().map(|(place, tool)| Named {
            row: index,
            place,
            user: row.user.clone(),
            tool,
        }));
    }
    names.sort_by_key(|named| named.place);
    let cost = |named: &Named| json_bytes(&named.tool);
    let kept = Taken::from(in_turns(names, |named| &named.user, cost), MOST_TOOLS, room, cost).kept;
    let left_out = total - kept.len();
    for named in kept {
        rows[named.row].unlisted_tools.push(named.tool);
    }
    left_out
}

/// First each agent's worst row, by which the console counts the device. Then alarms, unverified rows and the rest.
fn in_order_of_need(mut rows: Vec<Coverage>) -> Vec<Coverage> {
    for row in &mut rows {
        if json_bytes(row) > ROW_BYTES {
            shorten_row(row);
        }
    }
    // Idle and active rows rank alike, so that the choice among them does not change as people work.
    let rank = |row: &Coverage| match row.state {
        state if state.is_alarm() => 0,
        CoverageState::Unverified => 1,
        _ => 2,
    };
    let mut ranked: [Vec<Coverage>; 3] = Default::default();
    let mut worst = HashMap::new();
    for row in rows {
        worst
            .entry(row.agent.clone())
            .and_modify(|state| *state = row.state.min(*state))
            .or_insert(row.state);
        ranked[rank(&row)].push(row);
    }
    let mut shown = HashSet::new();
    let in_order = ranked.into_iter().flat_map(|rows| in_turns(rows, |row| &row.user, row_cost));
    let (mut first, rest): (Vec<_>, Vec<_>) = in_order
        .partition(|row| worst.get(&row.agent) == Some(&row.state) && shown.insert(row.agent.clone()));
    first.extend(rest);
    first
}

/// Interleaves the users' items, by the running total of each user's bytes. Wherever the list is then cut, each user
/// has had an equal share, and room that one does not need has gone to the others.
fn in_turns<T>(items: Vec<T>, user: impl Fn(&T) -> &String, cost: impl Fn(&T) -> usize) -> Vec<T> {
    let mut spent = HashMap::<String, usize>::new();
    let mut keyed = Vec::new();
    for item in items {
        let total = spent.entry(user(&item).clone()).or_default();
        *total += cost(&item);
        keyed.push((*total, item));
    }
    keyed.sort_by_key(|(total, _)| *total);
    keyed.into_iter().map(|(_, item)| item).collect()
}

/// A list, split into the items that fit and the rest.
struct Taken<T> {
    kept: Vec<T>,
    bytes: usize,
    rest: Vec<T>,
}

impl<T> Taken<T> {
    fn from(mut items: Vec<T>, most_items: usize, room: usize, cost: impl Fn(&T) -> usize) -> Self {
        let mut count = 0;
        let mut bytes = 0;
        for item_bytes in items.iter().take(most_items).map(cost) {
            if bytes + item_bytes > room {
                break;
            }
            count += 1;
            bytes += item_bytes;
        }
        let rest = items.split_off(count);
        Self { kept: items, bytes, rest }
    }
}

#[cfg(test)]
mod tests {
    use CoverageState::*;

    use super::*;

    fn row(user: usize, agent: usize, state: CoverageState) -> Coverage {
        Coverage { user: format!("user{user}"), agent: format!("agent{agent}"), state, ..Coverage::default() }
    }

    fn rows(users: usize, agents: usize, state: CoverageState) -> Vec<Coverage> {
        (0..agents).flat_map(|agent| (0..users).map(move |user| row(user, agent, state))).collect()
    }

    fn server(user: &str, target: &str) -> McpServer {
        McpServer { user: user.into(), target: target.into(), ..McpServer::default() }
    }

    #[track_caller]
    fn fitted(mut heartbeat: Heartbeat, budget: usize) -> Heartbeat {
        let rows = heartbeat.coverage.len() as u64;
        heartbeat.fit(budget);
        assert!(json_bytes(&heartbeat) <= budget && !heartbeat.has_too_many());
        let left_out: u64 = heartbeat.left_out.coverage.iter().map(|counted| counted.rows).sum();
        assert_eq!(heartbeat.coverage.len() as u64 + left_out, rows);
        let mut at_the_console = heartbeat.clone();
        at_the_console.bound();
        assert_eq!(serde_json::to_value(at_the_console).unwrap(), serde_json::to_value(&heartbeat).unwrap());
        heartbeat
    }

    #[test]
    fn an_ordinary_heartbeat_is_sent_whole() {
        let coverage = rows(20, 8, Idle);
        let sent = fitted(Heartbeat { coverage: coverage.clone(), ..Heartbeat::default() }, HEARTBEAT_BUDGET);
        assert!(sent.coverage == coverage && sent.errors.is_empty() && sent.left_out.is_empty());
    }

    #[test]
    fn one_users_servers_leave_room_for_everyone_elses() {
        let mut mcp_servers = vec![server("eve", &"x".repeat(3000)); 500];
        mcp_servers.extend(vec![server("dev", "short"); 30]);
        let sent = fitted(Heartbeat { mcp_servers, ..Heartbeat::default() }, HEARTBEAT_BUDGET);
        assert_eq!(sent.mcp_servers.iter().filter(|server| server.user == "dev").count(), 30);
        assert_eq!(sent.left_out.mcp_servers + sent.mcp_servers.len() as u64, 530);
        let count = sent.left_out.mcp_servers;
        let sentence = format!(
            "The report was too large, so these were left out: {count} MCP servers. The users with most left out: eve."
        );
        assert_eq!(sent.errors, [sentence]);
    }

    #[test]
    fn one_users_unlisted_tools_push_out_no_row_and_nobody_elses_names() {
        let mut coverage = rows(1, 30, Active);
        for row in &mut coverage {
            row.unlisted_tools = (0..40).map(|number| format!("{number:0<200}")).collect();
        }
        coverage
            .push(Coverage { unlisted_tools: vec!["newest".into(), "older".into()], ..row(1, 0, Active) });
        for budget in [64 * KIB, HEARTBEAT_BUDGET] {
            let sent = fitted(Heartbeat { coverage: coverage.clone(), ..Heartbeat::default() }, budget);
            assert_eq!(sent.coverage.len(), 31);
            let other = sent.coverage.iter().find(|row| row.user == "user1").unwrap();
            assert_eq!(other.unlisted_tools, ["newest", "older"]);
            let named: usize = sent.coverage.iter().map(|row| row.unlisted_tools.len()).sum();
            assert_eq!(sent.left_out.unlisted_tools + named as u64, 1202);
            assert!(sent.errors[0].contains("unlisted tools"));
        }
    }

    #[test]
    fn alarms_go_first_and_every_user_and_agent_has_a_row() {
        let mut coverage = rows(200, 8, Active);
        coverage[1599].state = Silent;
        coverage[1598].state = Unverified;
        let sent = fitted(Heartbeat { coverage, ..Heartbeat::default() }, HEARTBEAT_BUDGET);
        assert_eq!(sent.left_out.coverage, [LeftOutRows { state: Active, rows: 1100 }]);
        assert!(sent.left_out.users.is_empty(), "nobody stands out");
        assert_eq!(HashSet::<_>::from_iter(sent.coverage.iter().map(|row| &row.user)).len(), 200);
        assert_eq!(HashSet::<_>::from_iter(sent.coverage.iter().map(|row| &row.agent)).len(), 8);
    }

    #[test]
    fn one_users_long_alarms_push_out_nobodys_row() {
        let long = "\"\u{1}".repeat(5000);
        let mut coverage = rows(100, 2, Idle);
        for agent in 0..30 {
            let gaps = vec![long.clone(); 100];
            coverage.push(Coverage {
                reason: long.clone(),
                version: long.clone(),
                gaps,
                ..row(999, agent, Broken)
            });
        }
        let sent = fitted(Heartbeat { coverage, ..Heartbeat::default() }, HEARTBEAT_BUDGET);
        assert_eq!(sent.coverage.len(), 230);
        assert!(sent.coverage[0].reason.ends_with(ELLIPSIS) && sent.coverage[0].gaps[2].contains("left out"));
    }

    #[test]
    fn any_budget_holds_and_the_worst_state_is_always_sent() {
        let long = "\\".repeat(2000);
        let mut coverage = rows(500, 8, Idle);
        coverage.iter_mut().for_each(|row| row.reason.clone_from(&long));
        coverage[3000].state = Broken;
        let heartbeat = Heartbeat {
            coverage,
            mcp_servers: vec![server("eve", &long); 600],
            errors: vec![long; 600],
            machine: Machine { groups: vec!["group".into(); 40], ..Machine::default() },
            ..Heartbeat::default()
        };
        for budget in [6 * KIB, 16 * KIB, HEARTBEAT_BUDGET] {
            let sent = fitted(heartbeat.clone(), budget);
            assert_eq!((sent.coverage[0].state, sent.left_out.groups), (Broken, 8));
            assert_eq!(sent.left_out.errors + sent.errors.len() as u64, 601);
        }
    }
}
