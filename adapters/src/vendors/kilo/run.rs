//! Kilo CLI, a fork of OpenCode, against the scripted model.

use crate::run::{Package, Recipe};
use crate::vendors::opencode::run as opencode;

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@kilocode/cli"),
    version: "7.7.7",
    program: "kilo",
    env: &[
        ("KILO_CONFIG_CONTENT", opencode::SETTINGS),
        ("KILO_DISABLE_MODELS_FETCH", "1"),
        ("KILO_DISABLE_AUTOUPDATE", "1"),
        ("KILO_DISABLE_LSP_DOWNLOAD", "1"),
        ("npm_config_offline", "true"),
    ],
    switches: &["KILO_PURE", "KILO_TEST_MANAGED_CONFIG_DIR"],
    ..opencode::RECIPE
};
