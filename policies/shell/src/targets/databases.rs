//! The database host that a client or a migration tool connects to. Nothing else of an address is kept, since the rest
//! may be a password.

use super::tool::InvokedTool;
use super::{Surroundings, resets, setting_in};

/// How the addresses of databases start, after any `jdbc:`.
const SCHEMES: &[&str] = &[
    "postgres",
    "mysql",
    "mariadb",
    "mongodb",
    "redis",
    "valkey",
    "sqlserver",
    "mssql",
    "cockroach",
    "clickhouse",
];
/// The variables that frameworks take their database from.
const ADDRESS_VARIABLES: [&str; 5] = ["DATABASE_URL", "DIRECT_URL", "DB_URL", "FLYWAY_URL", "DB_HOST"];

pub(super) fn hosts(tool: &InvokedTool, around: &Surroundings) -> Vec<String> {
    match tool.name {
        "psql" | "pgcli" | "pg_dump" | "pg_dumpall" | "pg_restore" | "createdb" | "dropdb" => {
            let valued = "-h --host -d --dbname -U --username -p --port -c --command -f --file -v";
            given_hosts(tool, valued, around).or_else(|| postgres_default(tool, around))
        }
        "mysql" | "mariadb" | "mycli" | "mysqldump" | "mysqladmin" => {
            given_hosts(tool, "-h --host -u --user -e --execute -P --port -D", around)
                .or_else(|| mysql_default(around))
        }
        "mongosh" | "mongo" | "mongodump" | "mongorestore" | "mongoimport" | "mongoexport" => {
            given_hosts(tool, "-h --host --uri -u --username -p --password --eval", around).or_else(|| {
                // A bare word is a database here, and `host/database` is one elsewhere.
                let arguments = tool.arguments("-u --username -p --password --eval -f --file --port");
                let address = arguments
                    .operands
                    .first()
                    .filter(|word| word.contains(['/', ':']) && !word.ends_with(".js"))?;
                Some(hosts_in_authority(address))
            })
        }
        "redis-cli" | "valkey-cli" => given_hosts(tool, "-h -u -p -a -n --pass --user", around),
        "sqlcmd" => tool.arguments("-S -P -Q -q").value(&["-S"]).map(|server| {
            hosts_in_authority(
                server.trim_start_matches("tcp:").split([',', '\\']).next().unwrap_or_default(),
            )
        }),
        _ if resets::is_migration(tool) => {
            given_hosts(tool, "--host", around).or_else(|| framework_default(around))
        }
        _ => None,
    }
    .unwrap_or_default()
}

/// The hosts in the command's own words. `valued` is as for [`InvokedTool::arguments`].
fn given_hosts(tool: &InvokedTool, valued: &str, around: &Surroundings) -> Option<Vec<String>> {
    let arguments = tool.arguments(valued);
    let flags = [
        "-d",
        "--dbname",
        "-u",
        "--uri",
        "--url",
        "-url",
        "--db-url",
        "--database-url",
        "--database",
        "-database",
    ];
    let mut hosts = Vec::new();
    let of_flyway = tool.words.iter().filter_map(|word| word.strip_prefix("-url="));
    for word in arguments.operands.iter().copied().chain(arguments.values(&flags)).chain(of_flyway) {
        hosts.extend(hosts_in_address(&around.expanded(word)));
    }
    if let Some(host) = arguments.value(&["-h", "--host"]) {
        hosts.extend(hosts_in_authority(&around.expanded(host)));
    }
    (!hosts.is_empty()).then_some(hosts)
}

fn postgres_default(tool: &InvokedTool, around: &Surroundings) -> Option<Vec<String>> {
    let host = around.variable("PGHOST");
    let given = tool.words.iter().find_map(|word| keyword(word, "service")).map(str::to_owned);
    let Some(service) = given.or_else(|| around.variable("PGSERVICE")) else {
        return Some(hosts_in_authority(&host?));
    };
    let file = around.variable("PGSERVICEFILE").unwrap_or_else(|| "~/.pg_service.conf".to_owned());
    let of_service =
        around.read(&file).and_then(|text| setting_in(text, |section| section == service, "host"));
    let mut names = hosts_in_authority(of_service.or(host.as_deref()).unwrap_or_default());
    names.push(service);
    Some(names)
}

fn mysql_default(around: &Surroundings) -> Option<Vec<String>> {
    let of_variable = around.variable("MYSQL_HOST");
    let is_for_clients = |section: &str| matches!(section, "client" | "mysql");
    let of_file = around.read("~/.my.cnf").and_then(|text| setting_in(text, is_for_clients, "host"));
    Some(hosts_in_authority(of_file.or(of_variable.as_deref())?))
}

/// A variable that is set wins over the `.env` file, as it does in the libraries that load one.
fn framework_default(around: &Surroundings) -> Option<Vec<String>> {
    let mut hosts = Vec::new();
    let dotenv = around.read(".env").unwrap_or_default();
    for name in ADDRESS_VARIABLES {
        let in_file = || setting_in(dotenv, str::is_empty, name).map(str::to_owned);
        let Some(value) = around.variable(name).or_else(in_file) else { continue };
        hosts.extend(if name == "DB_HOST" { hosts_in_authority(&value) } else { hosts_in_address(&value) });
    }
    Some(hosts)
}

/// What follows the scheme and the credentials of a database's URL.
pub(super) fn after_credentials(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let scheme = scheme.trim_start_matches("jdbc:").to_ascii_lowercase();
    if !SCHEMES.iter().any(|known| scheme.starts_with(known)) {
        return None;
    }
    // People leave `/` and `@` unescaped in passwords. So a colon that no port follows also means that there is one.
    let authority = rest.split(['/', '?', ';']).next().unwrap_or_default();
    let has_password = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let Some((_, after_first)) = rest.split_once('@') else { return Some(rest) };
    if !authority.contains('@') && !has_password {
        return Some(rest);
    }
    let before_query = after_first.split('?').next().unwrap_or_default();
    Some(&after_first[before_query.rfind('@').map_or(0, |at| at + 1)..])
}

/// The hosts of a URL, or of PostgreSQL's `host=… dbname=…`.
fn hosts_in_address(address: &str) -> Vec<String> {
    let Some(rest) = after_credentials(address) else {
        return hosts_in_authority(keyword(address, "host").unwrap_or_default());
    };
    let in_query = rest.split(['?', '&']).skip(1).find_map(|pair| pair.strip_prefix("host="));
    hosts_in_authority(in_query.unwrap_or(rest))
}

fn keyword<'t>(connection: &'t str, key: &str) -> Option<&'t str> {
    let mut pairs = connection.split_whitespace().filter_map(|pair| pair.split_once('='));
    pairs.find(|(own, _)| *own == key).map(|(_, value)| value.trim_matches('\''))
}

/// The hosts of `a:5432,b:5432/name`. A socket's path gives none.
fn hosts_in_authority(text: &str) -> Vec<String> {
    let authority = text.split(['/', '?', ';']).next().unwrap_or_default();
    authority.split(',').filter_map(crate::paths::host).collect()
}
