//! The database handle: it lends a connection to a closure, on a blocking thread.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use super::tx::{Mode, Tx, Work};
use super::{postgres, schema, sqlite};
use crate::problem::{Problem, Result};

type BoxedWork = Box<dyn FnOnce(&Tx) -> Result<Box<dyn Any + Send>> + Send>;

#[derive(Clone)]
pub struct Db(Pool);

#[derive(Clone)]
enum Pool {
    Sqlite(Arc<sqlite::Pools>),
    Postgres(deadpool_postgres::Pool),
}

impl Db {
    /// Opens an SQLite file, and leaves its schema as it is.
    pub fn sqlite(path: &Path) -> Result<Self> {
        Ok(Self(Pool::Sqlite(Arc::new(sqlite::Pools::open(path)?))))
    }

    /// Whether an SQLite file holds a console's tables. Opening any other would add them to it.
    pub fn is_console_file(path: &Path) -> anyhow::Result<bool> {
        std::fs::metadata(path)?;
        Ok(rusqlite::Connection::open(path)?.table_exists(None, "pulses")?)
    }

    /// Connects to PostgreSQL, and leaves its schema as it is.
    pub async fn postgres(url: &str) -> Result<Self> {
        Ok(Self(Pool::Postgres(postgres::connect(url).await?)))
    }

    /// Brings the schema up to date, in one transaction.
    pub async fn migrated(self) -> Result<Self> {
        self.write(schema::migrate).await?;
        Ok(self)
    }

    /// Runs queries that change nothing. They never wait for a writer.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(Mode::Read, work).await
    }

    /// Runs one transaction, which is on disk when this returns and is undone by an error.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(Mode::Write, work).await
    }

    async fn run<T: Send + 'static>(
        &self,
        mode: Mode,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let boxed_work: BoxedWork = Box::new(move |tx| Ok(Box::new(work(tx)?)));
        let result = self.run_boxed(mode, boxed_work).await?;
        Ok(*result.downcast().expect("the result is what the closure above boxed"))
    }

    /// Not generic, so that the code for a blocking task is compiled once and not for every query.
    async fn run_boxed(&self, mode: Mode, work: BoxedWork) -> Result<Box<dyn Any + Send>> {
        let lease = self.lease(mode).await?;
        let task = tokio::task::spawn_blocking(move || {
            let mut work = Some(work);
            let mut result = None;
            lease.run(mode, &mut |tx| {
                if let Some(work) = work.take() {
                    result = Some(work(tx)?);
                }
                Ok(())
            })?;
            result.ok_or_else(|| Problem::unavailable(anyhow::anyhow!("a transaction did not run")))
        });
        task.await?
    }

    pub(super) async fn lease(&self, mode: Mode) -> Result<Lease> {
        Ok(match &self.0 {
            Pool::Sqlite(pool) => Lease::Sqlite(pool.lease(mode).await?),
            Pool::Postgres(pool) => Lease::Postgres(Box::new(postgres::Lease::new(pool.get().await?))),
        })
    }
}

pub(super) enum Lease {
    Sqlite(sqlite::Lease),
    Postgres(Box<postgres::Lease>),
}

impl Lease {
    pub(super) fn run(self, mode: Mode, work: Work) -> Result<()> {
        match self {
            Self::Sqlite(lease) => lease.run(mode, work),
            Self::Postgres(lease) => lease.run(mode, work),
        }
    }
}
