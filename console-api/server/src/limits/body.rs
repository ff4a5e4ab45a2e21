//! Reads a request's body, within bounds on its size, on its pace, and on the memory that all bodies take.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use crate::access::{Access, Traffic};
use crate::problem::{Code, Problem, Result};

const MIB: usize = 1024 * 1024;
/// Nearly every heartbeat is smaller than this. It is also the most that a caller without a credential may send.
pub const SMALL_BYTES: usize = 16 * 1024;
/// A body may pause for this long, and fall this far behind [`LEAST_BYTES_A_SECOND`].
const LONGEST_STALL: Duration = Duration::from_secs(20);
const LEAST_BYTES_A_SECOND: f64 = 4096.0;

/// The memory for bodies, from their first byte until they are answered. Each kind has its own, so that a
/// rush of uploads turns no heartbeat away.
pub struct BodyMemory {
    small: Semaphore,
    heartbeats: Semaphore,
    uploads: Semaphore,
    people: Semaphore,
    anonymous: Semaphore,
}

impl Default for BodyMemory {
    fn default() -> Self {
        Self {
            small: Semaphore::new(48 * MIB),
            heartbeats: Semaphore::new(32 * MIB),
            uploads: Semaphore::new(48 * MIB),
            // The largest roster, and some more.
            people: Semaphore::new(144 * MIB),
            // Enough for a small body on each anonymous connection that may be open, so this pool cannot run out.
            anonymous: Semaphore::new(32 * MIB),
        }
    }
}

impl BodyMemory {
    pub fn pool(&self, access: Access, body_bytes: usize) -> &Semaphore {
        match access {
            Access::Open => &self.anonymous,
            Access::Role(_) => &self.people,
            Access::Enrolment | Access::Device(_) if body_bytes <= SMALL_BYTES => &self.small,
            Access::Enrolment | Access::Device(Traffic::Heartbeat) => &self.heartbeats,
            Access::Device(Traffic::Upload | Traffic::Other) => &self.uploads,
        }
    }
}

pub fn too_large(limit: usize) -> Problem {
    Problem::too_large(format!(
        "This route takes a body of at most {} KiB. Nothing was stored.",
        limit / 1024
    ))
}

/// The most bytes that the body can turn out to have, unless it declares more than `limit`.
pub fn most_bytes(declared: Option<u64>, limit: usize) -> Result<usize> {
    match declared {
        Some(declared) if declared > limit as u64 => Err(too_large(limit)),
        Some(declared) => Ok(declared as usize),
        None => Ok(limit),
    }
}

/// Reads the body, and gives it with its reservation from `pool`. Memory is reserved as bytes arrive, so a caller
/// cannot hold any just by declaring a large body.
pub async fn read(body: Body, limit: usize, pool: &Semaphore) -> Result<(Bytes, SemaphorePermit<'_>)> {
    let reserve = |bytes: usize| {
        pool.try_acquire_many(u32::try_from(bytes).unwrap_or(u32::MAX)).map_err(|_| Problem::busy())
    };
    most_bytes(body.size_hint().exact(), limit)?;
    let began = Instant::now();
    let mut reserved = reserve(0)?;
    let mut bytes = Vec::new();
    let mut chunks = body.into_data_stream();
    loop {
        let earned = Duration::from_secs_f64(bytes.len() as f64 / LEAST_BYTES_A_SECOND);
        let deadline = Instant::now().min(began + earned) + LONGEST_STALL;
        let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(|_| too_slow())? else {
            return Ok((bytes.into(), reserved));
        };
        let chunk = chunk.map_err(|_| Problem::invalid("The body was cut short. Nothing was stored."))?;
        if bytes.len() + chunk.len() > limit {
            return Err(too_large(limit));
        }
        reserved.merge(reserve(chunk.len())?);
        bytes.extend_from_slice(&chunk);
    }
}

fn too_slow() -> Problem {
    Problem::new(Code::Timeout, "The body came too slowly. Nothing was stored.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_body_holds_its_memory_until_it_is_answered() {
        let pool = Semaphore::new(10);
        let first = read(Body::from("123456"), 100, &pool).await.unwrap();
        assert_eq!(read(Body::from("123456"), 100, &pool).await.unwrap_err().code, Code::Busy);
        drop(first);
        assert!(read(Body::from("123456"), 100, &pool).await.is_ok());
    }
}
