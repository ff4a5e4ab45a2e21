//! A token bucket that is kept as one number: the time at which it is full again.

use std::time::Duration;

/// `burst` units may be spent at once, and they come back evenly over `period`.
#[derive(Clone, Copy)]
pub struct Rate {
    pub burst: u64,
    pub period: Duration,
}

impl Rate {
    pub const fn per_minute(burst: u64) -> Self {
        Self { burst, period: Duration::from_secs(60) }
    }

    /// How long `units` take to come back.
    fn time_for(self, units: u64) -> Duration {
        self.period.mul_f64(units as f64 / self.burst as f64)
    }
}

/// Times are counted from any fixed moment, such as the start of the program. A new bucket is full.
#[derive(Clone, Copy, Default)]
pub struct Bucket {
    full_at: Duration,
}

impl Bucket {
    pub fn has_room(self, rate: Rate, now: Duration) -> bool {
        // The half unit of slack keeps a rounding error from allowing one unit too many or too few.
        self.full_at.saturating_sub(now) + rate.time_for(1) / 2 <= rate.period
    }

    /// This may overdraw the bucket, since a cost is often known only once the work has begun.
    pub fn spend(&mut self, rate: Rate, units: u64, now: Duration) {
        self.full_at = self.full_at.max(now) + rate.time_for(units);
    }

    pub fn refund(&mut self, rate: Rate, units: u64) {
        self.full_at = self.full_at.saturating_sub(rate.time_for(units));
    }

    /// Spends one unit, if there is room for it.
    pub fn take_one(&mut self, rate: Rate, now: Duration) -> bool {
        let has_room = self.has_room(rate, now);
        if has_room {
            self.spend(rate, 1, now);
        }
        has_room
    }

    pub fn is_full(self, now: Duration) -> bool {
        self.full_at <= now
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_turn_of_a_minute_gives_no_second_burst() {
        let rate = Rate::per_minute(70);
        let mut bucket = Bucket::default();
        let mut taken_at =
            |seconds| (0..1000).filter(|_| bucket.take_one(rate, Duration::from_secs(seconds))).count();
        assert_eq!([taken_at(57), taken_at(63), taken_at(600)], [70, 7, 70]);
    }
}
