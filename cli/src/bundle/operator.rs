//! The console as an operator sees it. Nothing that it says is trusted further than a signature shows.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hookward_client::Console;
use hookward_policies::bundle::{self, Contents};
use hookward_wire::operator::{BUNDLES, FleetPolicy, POLICY};
use serde::Serialize;
use serde::de::DeserializeOwned;

const TOKEN_VARIABLE: &str = "HOOKWARD_TOKEN";

#[derive(Debug, Args)]
pub struct ConsoleArgs {
    /// The console's address
    #[arg(long, value_name = "URL", env = "HOOKWARD_CONSOLE", value_parser = hookward_wire::console_url)]
    console: url::Url,
    /// Certificates to trust besides the system's, in PEM form
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

pub struct Operator {
    console: Console,
    token: String,
}

impl ConsoleArgs {
    pub fn connect(&self) -> Result<Operator> {
        let token = std::env::var(TOKEN_VARIABLE).unwrap_or_default();
        ensure!(
            !token.trim().is_empty(),
            "{TOKEN_VARIABLE} is not set. Set it to a token from `hookward-console token create --role operator`."
        );
        let ca_file = self.ca_file.clone().unwrap_or_default();
        Ok(Operator { console: Console::new(self.console.clone(), "", &ca_file)?, token })
    }
}

impl Operator {
    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.console.get_json(route, &self.token).with_context(|| format!("cannot ask {}", self.console.url))
    }

    pub fn post<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Result<T> {
        self.console
            .post(route, &self.token, body)
            .with_context(|| format!("{} did not do it", self.console.url))
    }

    pub fn fleet(&self) -> Result<FleetPolicy> {
        self.get(POLICY)
    }

    pub fn bundle(&self, serial: u64) -> Result<Contents> {
        let read = || {
            let contents = bundle::inspect(&self.console.get(&format!("{BUNDLES}/{serial}"), &self.token)?)?;
            ensure!(contents.serial == serial, "the console sent bundle {} in its place", contents.serial);
            Ok(contents)
        };
        read().with_context(|| format!("cannot get bundle {serial} from {}", self.console.url))
    }
}
