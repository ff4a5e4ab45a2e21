//! `hookward-console token`.

use std::io::Write;

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hookward_events::text::printable;
use hookward_events::time;

use super::storage::Storage;
use crate::access::tokens::{self, NewToken, Token, Tokens};
use crate::access::{Caller, Role, links};
use crate::audit::COMMAND_LINE;
use crate::db::Db;
use crate::list::{List, MOST_ITEMS, Paging};

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make a token, and print only the token
    Create {
        #[command(flatten)]
        storage: Storage,
        /// What it may do
        #[arg(long, value_parser = PossibleValuesParser::new(Role::ALL.iter().map(|role| role.as_str()))
            .try_map(|role| role.parse::<Role>()))]
        role: Role,
        /// Who or what will use it, for the audit log
        #[arg(long)]
        name: Option<String>,
        /// How long it works
        #[arg(long, value_name = "DAYS", default_value_t = tokens::DEFAULT_DAYS,
            value_parser = clap::value_parser!(u32).range(1..=3650))]
        expires_days: u32,
    },
    /// Print a link that signs a browser in once, within 10 minutes
    Link {
        #[command(flatten)]
        storage: Storage,
        /// The console's address
        #[arg(long, value_name = "URL", value_parser = hookward_wire::console_url)]
        url: url::Url,
        /// What the session may do
        #[arg(long, default_value = "admin", value_parser = PossibleValuesParser::new(["viewer", "operator", "admin"])
            .try_map(|role| role.parse::<Role>()))]
        role: Role,
        /// Who will use it, for the audit log
        #[arg(long, default_value = "sign-in")]
        name: String,
    },
    /// List the tokens, without their secrets
    List {
        #[command(flatten)]
        storage: Storage,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// End a token, and the sessions that were opened with it
    Revoke {
        #[command(flatten)]
        storage: Storage,
        /// The id that `token list` shows
        id: String,
    },
}

impl TokenCommand {
    pub async fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::Create { storage, role, name, expires_days } => {
                let new = NewToken { name: name.unwrap_or_default(), role, expires_days: Some(expires_days) };
                let created =
                    storage.open().await?.write(move |tx| tokens::create(tx, COMMAND_LINE, &new)).await?;
                writeln!(out, "{}", created.token)?;
            }
            Self::Link { storage, url, role, name } => {
                let caller = Caller { name: format!("{name} (link)"), role };
                let db = storage.open_existing().await?;
                let token = db.write(move |tx| links::create(tx, COMMAND_LINE, &caller)).await?;
                writeln!(out, "{}?token={token}", hookward_wire::route_url(&url, "/login"))?;
            }
            Self::Revoke { storage, id } => {
                let token = storage
                    .open_existing()
                    .await?
                    .write(move |tx| tokens::revoke(tx, COMMAND_LINE, &id))
                    .await?;
                writeln!(out, "Revoked {} ({}).", printable(&token.name), token.id)?;
            }
            Self::List { storage, json } => {
                for token in all_tokens(&storage.open_existing().await?).await? {
                    let line = if json { serde_json::to_string(&token)? } else { token_line(&token) };
                    writeln!(out, "{line}")?;
                }
            }
        }
        Ok(())
    }
}

async fn all_tokens(db: &Db) -> anyhow::Result<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut cursor = None;
    loop {
        let page = db.read(|tx| Tokens {}.page(tx, &Paging { cursor, limit: Some(MOST_ITEMS) })).await?;
        tokens.extend(page.items);
        cursor = page.next;
        if cursor.is_none() {
            return Ok(tokens);
        }
    }
}

fn token_line(token: &Token) -> String {
    let state = match token.lapse(time::now()) {
        Some(lapse) => lapse.to_owned(),
        None => format!("until {}", token.expires_at.date()),
    };
    format!("{}  {:8}  {state:16}  {}", token.id, token.role, printable(&token.name))
}
