//! The frameworks and migration tools, and which of their commands drop or rebuild a database.

use super::Surroundings;
use super::databases::after_credentials;
use super::tool::InvokedTool;

struct Framework {
    names: &'static [&'static str],
    /// How the words start that make it work on the database. With none, it always does.
    migrates: &'static [&'static str],
    /// Each has words that, all together, make it drop data.
    resets: &'static [&'static str],
}

const fn framework(
    names: &'static [&'static str],
    migrates: &'static [&'static str],
    resets: &'static [&'static str],
) -> Framework {
    Framework { names, migrates, resets }
}

#[rustfmt::skip]
const FRAMEWORKS: &[Framework] = &[
    // JavaScript.
    framework(&["prisma"], &["migrate", "db", "studio"], &[
        "migrate reset", "db push --force-reset", "db push --accept-data-loss",
    ]),
    framework(&["drizzle-kit"], &["push", "migrate", "studio"], &["push --force"]),
    framework(&["sequelize", "sequelize-cli"], &["db:"], &["db:drop", "db:migrate:undo:all"]),
    framework(&["typeorm", "typeorm-ts-node-commonjs", "typeorm-ts-node-esm"], &["schema:", "migration:r", "query"], &["schema:drop"]),
    framework(&["knex"], &["migrate:", "seed:run"], &["migrate:rollback --all"]),
    framework(&["mikro-orm"], &["schema:", "migration:"], &["schema:drop --run", "schema:fresh --run", "migration:fresh"]),
    framework(&["ace"], &["migration:", "db:"], &["migration:fresh", "migration:refresh", "migration:reset", "db:wipe", "db:truncate"]),
    framework(&["payload"], &["migrate"], &["migrate:fresh", "migrate:reset", "migrate:refresh"]),
    framework(&["supabase"], &["db", "migration"], &["db reset", "stop --no-backup"]),
    // Python.
    framework(&["manage.py", "django-admin", "django"], &["migrate", "flush", "dbshell", "loaddata", "reset_"], &[
        "flush", "reset_db", "reset_schema", "migrate zero",
    ]),
    framework(&["alembic"], &["upgrade", "downgrade", "stamp"], &["downgrade base"]),
    framework(&["flask"], &["db"], &["db downgrade base"]),
    framework(&["airflow"], &["db"], &["db reset"]),
    // Ruby, PHP, Elixir and .NET.
    framework(&["rails", "rake"], &["db:", "dbconsole"], &[
        "db:drop", "db:drop:all", "db:reset", "db:purge", "db:purge:all", "db:setup", "db:schema:load",
        "db:structure:load", "db:migrate:reset", "db:truncate_all", "db:seed:replant", "db:migrate VERSION=0",
    ]),
    framework(&["artisan"], &["migrate", "db"], &["migrate:fresh", "migrate:refresh", "migrate:reset", "db:wipe"]),
    framework(&["console"], &["doctrine:"], &["doctrine:database:drop", "doctrine:schema:drop --force", "doctrine:fixtures:load"]),
    framework(&["wp"], &["db"], &["db reset", "db drop", "db clean", "site empty"]),
    framework(&["drush"], &["sql"], &["sql:drop", "sql-drop", "site:install", "site-install"]),
    framework(&["mix"], &["ecto."], &["ecto.drop", "ecto.reset", "ecto.rollback --all", "ash.reset"]),
    framework(&["dotnet", "dotnet-ef"], &["database"], &["database drop", "database update 0"]),
    // Tools for any language.
    framework(&["flyway"], &[], &["clean"]),
    framework(&["liquibase"], &[], &["drop-all", "dropAll"]),
    framework(&["mvn", "mvnw", "gradle", "gradlew"], &["flyway", "liquibase"], &["flyway:clean", "flywayClean", "liquibase:dropAll"]),
    framework(&["diesel", "sqlx"], &["database", "db", "migrat"], &["database reset", "database drop", "db reset", "db drop"]),
    framework(&["sea-orm-cli"], &["migrate"], &["migrate fresh", "migrate refresh", "migrate reset"]),
    framework(&["migrate"], &[], &["drop", "down -all"]),
    framework(&["goose"], &["up", "down", "reset", "redo"], &["reset", "down-to 0"]),
    framework(&["dbmate"], &[], &["drop"]),
    framework(&["atlas"], &["schema", "migrate"], &["schema clean"]),
    framework(&["heroku"], &["pg:"], &["pg:reset"]),
];

/// Programs that run a project's task by its name, or one of its tools.
const TASK_RUNNERS: &[&str] = &["npm", "pnpm", "yarn", "bun", "make", "just", "task", "composer"];
const RESET_VERBS: &[&str] = &["reset", "drop", "wipe", "nuke", "fresh", "recreate"];
const TEST_WORDS: &[&str] = &["test", "tests", "testing", "testdb", "e2e", "tmp", "temp"];
/// The variables that name the environment or the database.
const NAMING_VARIABLES: [&str; 8] = [
    "RAILS_ENV",
    "RACK_ENV",
    "NODE_ENV",
    "APP_ENV",
    "MIX_ENV",
    "DJANGO_SETTINGS_MODULE",
    "DB_DATABASE",
    "DB_NAME",
];

/// The framework that a command runs, and its words. `pnpm prisma` runs `prisma`.
fn framework_of<'c>(tool: &InvokedTool<'c>) -> Option<(&'static Framework, InvokedTool<'c>)> {
    let find = |tool: InvokedTool<'c>| {
        Some((FRAMEWORKS.iter().find(|known| known.names.contains(&tool.name))?, tool))
    };
    if !matches!(tool.name, "pnpm" | "yarn" | "bun") {
        return find(*tool);
    }
    let installs = tool.has("add") || tool.has("install") || tool.has("remove");
    if installs { None } else { (0..tool.words.len().min(5)).find_map(|at| find(tool.named_at(at)?)) }
}

pub(super) fn is_migration(tool: &InvokedTool) -> bool {
    framework_of(tool).is_some_and(|(framework, tool)| {
        let is_given = |start: &&str| tool.words.iter().any(|word| word.starts_with(start));
        framework.migrates.is_empty() || framework.migrates.iter().any(is_given)
    })
}

/// Whether the command drops or rebuilds a database that is not plainly one for tests.
pub(super) fn resets_database(tool: &InvokedTool, around: &Surroundings) -> bool {
    let resets = match framework_of(tool) {
        Some((framework, tool)) => {
            framework.resets.iter().any(|words| words.split(' ').all(|word| tool.has(word)))
        }
        None => is_named_as_reset(tool),
    };
    let only_shows = || {
        ["--help", "-h", "help", "--dry-run", "--pretend", "--sql", "--plan"]
            .iter()
            .any(|flag| tool.has(flag))
    };
    resets && !only_shows() && !is_for_tests(tool, around)
}

/// A project's own task or script with a name such as `db:reset` or `reset_database.sh`.
fn is_named_as_reset(tool: &InvokedTool) -> bool {
    let says_reset = |name: &str| {
        parts(name).any(|part| matches!(part, "db" | "database"))
            && parts(name).any(|part| RESET_VERBS.contains(&part))
    };
    if TASK_RUNNERS.contains(&tool.name) {
        let operands = tool.arguments("-C --prefix --filter -F").operands;
        return operands
            .iter()
            .find(|word| !matches!(**word, "run" | "run-script"))
            .is_some_and(|task| says_reset(task));
    }
    says_reset(tool.name)
}

fn parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

fn says_test(text: &str) -> bool {
    parts(text).any(|part| TEST_WORDS.iter().any(|word| word.eq_ignore_ascii_case(part)))
}

fn is_for_tests(tool: &InvokedTool, around: &Surroundings) -> bool {
    let address = around.variable("DATABASE_URL");
    let names = NAMING_VARIABLES.map(|name| around.variable(name));
    // An address wins over the environment's name in most frameworks, which is how tests come to wipe real data.
    let mut addresses =
        tool.words.iter().map(|word| word.split_once('=').map_or(word.as_str(), |(_, value)| value));
    if let Some(server) =
        addresses.find_map(after_credentials).or(address.as_deref().and_then(after_credentials))
    {
        return says_test(server);
    }
    // Laravel falls back on `.env` when the environment that is asked for has no file of its own.
    let environment = if tool.name == "artisan" { tool.arguments("--env").value(&["--env"]) } else { None };
    if environment.is_some_and(|name| around.lacks(&format!(".env.{name}"))) {
        return false;
    }
    let launchers = around.command.wrappers.iter().flat_map(|wrapper| &wrapper.argv);
    let mut texts = tool.words.iter().chain(names.iter().flatten()).chain(&address).chain(launchers);
    says_test(tool.name) || texts.any(|text| says_test(text))
}
