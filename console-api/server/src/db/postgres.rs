//! PostgreSQL behind [`Tx`]. A batch travels as one array a column, so it costs one round trip.

use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, Runtime};
use futures_util::TryStreamExt;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio_postgres::config::SslMode;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{NoTls, Row};

use super::postgres_address::PostgresAddress;
use super::tx::{DatabaseDriver, EachRow, Mode, Work};
use super::{Args, Param, Tx};
use crate::problem::{Problem, Result};

const CONNECTIONS: usize = 12;
const WAIT: Duration = Duration::from_secs(10);

/// Each query is planned anew, because a cached plan that was made for one filter value, or while a table was empty,
/// can be very slow for the next. JIT and parallel workers are off, because every query here uses an index and is too
/// short to gain from them.
const SESSION: &str = "SET plan_cache_mode = force_custom_plan; SET random_page_cost = 1.1; SET jit = off;
    SET max_parallel_workers_per_gather = 0; SET client_min_messages = warning";

/// Makes the pool, and its first connection.
pub async fn connect(url: &str) -> Result<Pool> {
    let address = PostgresAddress::parse(url).map_err(Problem::unavailable)?;
    let pool = pool(&address)?;
    match pool.get().await {
        Ok(_) => Ok(pool),
        Err(cause) => Err(Problem::unavailable(address.explain(cause.into()))),
    }
}

fn pool(address: &PostgresAddress) -> Result<Pool> {
    let mut config = address.config.clone();
    config.connect_timeout(WAIT).tcp_user_timeout(WAIT * 3).keepalives_idle(WAIT * 3);
    let manager = if config.get_ssl_mode() == SslMode::Disable {
        Manager::new(config, NoTls)
    } else {
        let tls = address.tls().map_err(Problem::unavailable)?;
        Manager::new(config, tokio_postgres_rustls::MakeRustlsConnect::new(tls))
    };
    let prepare = Hook::async_fn(|client, _| {
        Box::pin(async move { client.batch_execute(SESSION).await.map_err(HookError::Backend) })
    });
    let pool = Pool::builder(manager).max_size(CONNECTIONS).runtime(Runtime::Tokio1).post_create(prepare);
    pool.wait_timeout(Some(WAIT)).create_timeout(Some(WAIT)).build().map_err(Problem::unavailable)
}

pub struct Lease {
    client: Option<Object>,
    runtime: Handle,
    in_transaction: bool,
}

/// A value with its type in PostgreSQL.
type Typed<'a> = (Type, Box<dyn ToSql + Sync + 'a>);

fn scalar(param: &Param) -> Typed<'_> {
    match param {
        Param::Text(text) => (Type::TEXT, Box::new(text)),
        Param::Integer(number) => (Type::INT8, Box::new(number)),
    }
}

/// One column of a batch. It must be all text or all integers.
fn array(rows: &[Args], column: usize) -> Result<Typed<'_>> {
    let mut texts = Vec::new();
    let mut integers = Vec::new();
    for param in rows.iter().filter_map(|row| row.get(column)) {
        match param {
            Param::Text(text) => texts.push(text),
            Param::Integer(number) => integers.push(number),
        }
    }
    if texts.len() == rows.len() {
        Ok((Type::TEXT_ARRAY, Box::new(texts)))
    } else if integers.len() == rows.len() {
        Ok((Type::INT8_ARRAY, Box::new(integers)))
    } else {
        Err(Problem::unavailable(anyhow::anyhow!(
            "the rows of a batch differ in the type of column {column}"
        )))
    }
}

impl Lease {
    pub fn new(client: Object) -> Self {
        Self { client: Some(client), runtime: Handle::current(), in_transaction: false }
    }

    pub(super) fn run(mut self, mode: Mode, work: Work) -> Result<()> {
        let begin = match mode {
            Mode::Read => return work(&Tx(&self)),
            Mode::Snapshot => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            Mode::Write | Mode::Scratch => "BEGIN",
        };
        self.in_transaction = true;
        self.script(begin)?;
        let result = work(&Tx(&self));
        let ended = self.script(if result.is_ok() && mode != Mode::Scratch { "COMMIT" } else { "ROLLBACK" });
        self.in_transaction = ended.is_err();
        result.and(ended)
    }

    fn client(&self) -> Result<&Object> {
        self.client.as_ref().ok_or_else(|| deadpool_postgres::PoolError::Closed.into())
    }

    fn stream(&self, sql: &str, parameters: Vec<Typed>, each: EachRow) -> Result<u64> {
        let client = self.client()?;
        let (types, values): (Vec<_>, Vec<_>) = parameters.into_iter().unzip();
        let mut rows = Box::pin(self.runtime.block_on(async {
            let statement = client.prepare_typed_cached(sql, &types).await?;
            client.query_raw(&statement, values.iter().map(|value| &**value)).await
        })?);
        // `each` runs outside the runtime, since it may query another database.
        while let Some(row) = self.runtime.block_on(rows.try_next())? {
            each(cells(&row)?)?;
        }
        Ok(rows.rows_affected().unwrap_or(0))
    }
}

impl Drop for Lease {
    /// A connection that is left inside a transaction, as by a panic, must not serve another.
    fn drop(&mut self) {
        if self.in_transaction
            && let Some(client) = self.client.take()
        {
            drop(Object::take(client));
        }
    }
}

fn cells(row: &Row) -> Result<Vec<Value>> {
    let cell = |(place, column): (usize, &tokio_postgres::Column)| -> Result<Value> {
        Ok(match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(place)?.into(),
            Type::INT4 => row.try_get::<_, Option<i32>>(place)?.into(),
            _ => row.try_get::<_, Option<String>>(place)?.into(),
        })
    };
    row.columns().iter().enumerate().map(cell).collect()
}

impl DatabaseDriver for Lease {
    fn script(&self, sql: &str) -> Result<()> {
        Ok(self.runtime.block_on(self.client()?.batch_execute(sql))?)
    }

    fn query(&self, sql: &str, args: &[Param], each: EachRow) -> Result<u64> {
        self.stream(sql, args.iter().map(scalar).collect(), each)
    }

    fn batch(&self, columns: &str, rows: &[Args], sql: &str, each: EachRow) -> Result<()> {
        let Some(first) = rows.first() else { return Ok(()) };
        let arrays = (0..first.len()).map(|column| array(rows, column)).collect::<Result<_>>()?;
        let places: Vec<_> = (1..=first.len()).map(|place| format!("${place}")).collect();
        let sql = format!("WITH batch ({columns}) AS (SELECT * FROM unnest({})) {sql}", places.join(", "));
        self.stream(&sql, arrays, each).map(drop)
    }

    fn is_postgres(&self) -> bool {
        true
    }
}
