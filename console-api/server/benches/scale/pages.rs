//! Every page with a large simulated fleet, beside the same with a tenth of it. The searches find nothing,
//! which is their worst case.

use std::time::Instant;

use reqwest::Client;
use serde_json::Value;

use crate::rig::Rig;

const MOST_GROWTH: f64 = 3.0;
const FAST_ENOUGH_MS: f64 = 50.0;
const ROUNDS: usize = 15;

const PAGES: &[&str] = &[
    "/",
    "/devices",
    "/devices?standing=unprotected",
    "/devices?agent=opencode&state=silent&os=linux",
    "/devices?standing=protected&state=broken",
    "/devices?q=nowhere",
    "/devices?q=nowhere&standing=protected",
    "/devices/demo0000007",
    "/history",
    "/history?since=2001-01-01",
    "/history?group=web",
    "/history/fleet",
    "/history/report?since=2001-01-01",
    "/devices?os=linux&os=windows&state=silent&state=broken",
    "/findings",
    "/findings?status=open",
    "/findings?severity=high&severity=critical",
    "/findings?user=nowhere",
    "/findings/NUMBER?severity=critical&q=nowhere",
    "/policy/rule?id=demo.force_push",
    "/inventory?kind=mcp_target&q=nowhere&sort=name",
    "/admin/audit?actor=nowhere",
    "/findings?severity=critical&outcome=excepted",
    "/findings?rule_id=demo.key_upload",
    "/findings?user=user7",
    "/findings?status=resolved",
    "/findings?agent=nowhere",
    "/findings?q=nowhere",
    "/findings?rule_id=demo.force_push&q=nowhere",
    "/findings/rules?days=400",
    "/findings/NUMBER",
    "/find?q=demo-12345",
    "/events",
    "/events?q=nowhere",
    "/events/timeline?device_id=DEVICE&session_id=SESSION",
    "/findings?owner=nowhere",
    "/hunts",
    "/hunts/HUNT",
    "/hunts/HUNT/devices",
    "/hunts/HUNT/devices?state=waiting",
    "/hunts/HUNT/devices?state=refused&state=partial",
    "/requests",
    "/requests?status=pending",
    "/requests?q=nowhere",
    "/requests/REQUEST",
    "/policy",
    "/policy/changes?to=SERIAL",
    "/inventory",
    "/inventory?kind=problem",
    "/roster",
    "/roster?show=enrolled",
    "/roster?show=all&q=nowhere",
    "/admin/tokens",
    "/admin/enrolments",
    "/admin/audit",
    "/api/v1/policy",
    "/metrics",
];

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(100..))]
    devices: u32,
    #[arg(long, default_value_t = 2_000_000, value_parser = clap::value_parser!(u32).range(100..))]
    findings: u32,
    #[arg(long)]
    postgres: bool,
    /// Keep serving the large fleet for this long afterwards, to look at it
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    linger: u64,
}

struct Site {
    rig: Rig,
    token: String,
    /// What the words in capitals in [`PAGES`] stand for.
    words: [(&'static str, String); 6],
}

impl Site {
    async fn new(client: &Client, options: &Options, share: u32) -> Self {
        let mut rig = Rig::new(options.postgres);
        // No simulated device reports, so none may fall silent while the findings are written.
        rig.serve(&["--offline-seconds=86400".to_owned()]);
        rig.publish(client, "mode = \"monitor\"").await;
        let serial = rig.publish(client, "mode = \"enforce\"").await;
        let [devices, findings] =
            [options.devices, options.findings].map(|count| (count / share).to_string());
        let said = rig.run(&["demo", "--devices", &devices, "--findings", &findings]);
        rig.settle();
        println!("{said} {} MB in {}.", rig.megabytes_on_disk(), rig.database());
        let token = rig.run(&["token", "create", "--role", "admin"]);
        let newest = async |list: &str| {
            let reply =
                client.get(format!("{}/api/v1/{list}", rig.base)).bearer_auth(&token).send().await.unwrap();
            reply.json::<Value>().await.unwrap()["items"][0].take()
        };
        let text = |value: &Value| value.to_string().replace('"', "");
        let finding = newest("findings").await;
        let words = [
            ("NUMBER", text(&finding["number"])),
            ("DEVICE", text(&finding["device_id"])),
            ("SESSION", text(&finding["session_id"])),
            ("HUNT", text(&newest("hunts").await["id"])),
            ("REQUEST", text(&newest("requests").await["id"])),
            ("SERIAL", serial.to_string()),
        ];
        Self { rig, token, words }
    }

    async fn milliseconds(&self, client: &Client, page: &str) -> f64 {
        let page = self.words.iter().fold(page.to_owned(), |page, (word, value)| page.replace(word, value));
        let began = Instant::now();
        let response =
            client.get(format!("{}{page}", self.rig.base)).bearer_auth(&self.token).send().await.unwrap();
        response.error_for_status().unwrap().bytes().await.unwrap();
        began.elapsed().as_secs_f64() * 1e3
    }
}

pub async fn run(options: Options) -> bool {
    let client = Client::builder().no_proxy().build().unwrap();
    let sites = [Site::new(&client, &options, 10).await, Site::new(&client, &options, 1).await];
    println!("{:56}{:>9}{:>9}{:>7}{:>9}", "median of 15, in ms", "a tenth", "whole", "times", "its CPU");
    let mut met = true;
    for page in PAGES {
        let mut times = [Vec::new(), Vec::new()];
        let cpu_before = sites[1].rig.cpu();
        // In turns, so that both meet the same noise.
        for _ in 0..ROUNDS {
            for (site, times) in sites.iter().zip(&mut times) {
                times.push(site.milliseconds(&client, page).await);
            }
        }
        let cpu: f64 = sites[1]
            .rig
            .cpu()
            .iter()
            .zip(cpu_before)
            .map(|(after, before)| after.saturating_sub(before).as_secs_f64())
            .sum();
        let [tenth, whole] =
            times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
        let is_met = whole <= MOST_GROWTH * tenth || whole < FAST_ENOUGH_MS;
        let cpu = cpu * 1e3 / ROUNDS as f64;
        let mark = if is_met { "" } else { "  missed" };
        println!("{page:56}{tenth:9.1}{whole:9.1}{:7.1}{cpu:9.1}{mark}", whole / tenth);
        met &= is_met;
    }
    if options.linger > 0 {
        println!("Open {}/login?token={}", sites[1].rig.base, sites[1].token);
        tokio::time::sleep(std::time::Duration::from_secs(options.linger)).await;
    }
    met
}
