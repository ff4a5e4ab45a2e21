//! Where Claude Cowork lives.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup =
    Setup { root: Root::at("{apps}/Claude/local-agent-mode-sessions"), ..Setup::BASE };
