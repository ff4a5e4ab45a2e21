//! Tells a replica's tasks that it is stopping.

use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Shutdown(watch::Sender<bool>);

impl Shutdown {
    pub fn begin(&self) {
        self.0.send_replace(true);
    }

    pub fn has_begun(&self) -> bool {
        *self.0.borrow()
    }

    /// Waits until the shutdown has begun.
    pub async fn wait(&self) {
        // `self` holds the sender, so the channel cannot close during the wait.
        drop(self.0.subscribe().wait_for(|has_begun| *has_begun).await);
    }
}
