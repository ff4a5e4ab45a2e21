//! Gathers small writes into one transaction. Each caller is answered only after the commit.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::{Db, Tx};
use crate::problem::{Problem, Result};

/// Past this many waiting, callers are told to come back: memory stays bounded when the database stalls.
const QUEUE: usize = 8000;

/// How jobs are gathered. A quiet console writes at once.
#[derive(Clone, Copy)]
pub struct Batching {
    pub most_jobs: usize,
    /// A busy one writes this often, or whenever a batch is full.
    pub pace: Duration,
}

impl Batching {
    pub const USUAL: Self = Self { most_jobs: 500, pace: Duration::from_millis(100) };
}

pub struct Batcher<Job, Reply>(mpsc::Sender<(Job, oneshot::Sender<Result<Reply>>)>);

/// Does a batch, and gives one result for each job, in order.
type Apply<Job, Reply> = fn(&Tx, Vec<Job>) -> Result<Vec<Result<Reply>>>;

impl<Job: Send + 'static, Reply: Send + 'static> Batcher<Job, Reply> {
    pub fn start(db: Db, apply: Apply<Job, Reply>, Batching { most_jobs, pace }: Batching) -> Self {
        let (sender, mut queue) = mpsc::channel::<(Job, oneshot::Sender<Result<Reply>>)>(QUEUE);
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while queue.recv_many(&mut waiting, most_jobs).await > 0 {
                let began = Instant::now();
                let (jobs, callers): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
                let results = match db.write(move |tx| apply(tx, jobs)).await {
                    Ok(results) => results,
                    Err(problem) => {
                        log::error!("{problem}");
                        let told = problem.without_cause();
                        callers.iter().map(|_| Err(told.clone())).collect()
                    }
                };
                for (caller, result) in callers.into_iter().zip(results) {
                    // Sending fails only if the caller has disconnected, and then it repeats its request.
                    drop(caller.send(result));
                }
                if queue.len() < most_jobs {
                    tokio::time::sleep_until(began + pace).await;
                }
            }
        });
        Self(sender)
    }

    pub async fn submit(&self, job: Job) -> Result<Reply> {
        let (caller, reply) = oneshot::channel();
        self.0.try_send((job, caller)).map_err(|_| Problem::busy())?;
        reply.await.map_err(Problem::unavailable)?
    }
}
