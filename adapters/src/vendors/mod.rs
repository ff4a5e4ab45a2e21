//! The registry: every agent that we know, one module each.

mod agent_zero;
mod aider;
mod aionui;
mod amp;
mod antigravity;
mod auggie;
mod claude_code;
mod claude_cowork;
mod cline;
mod codebuddy;
mod codebuff;
mod codex;
mod continue_dev;
mod copilot;
mod crush;
mod cursor;
mod devin_cli;
mod factory;
mod gemini_cli;
mod goose;
mod grok;
mod hermes;
mod junie;
mod kilo;
mod kimi_code;
mod kiro;
mod mistral_vibe;
mod open_interpreter;
mod openclaw;
mod opencode;
mod openhands;
mod pi;
mod qoder;
mod qwen_code;
mod trae;
mod trae_agent;
mod vscode;
mod windsurf;
mod zed;

pub(crate) use codex::transcripts::code_mode::Scripts;

use crate::Vendor;

/// Agents with a machine policy first, then those with a user scope, then those without a hook.
pub static VENDORS: &[&Vendor] = &[
    &claude_code::VENDOR,
    &codex::VENDOR,
    &cursor::VENDOR,
    &copilot::VENDOR,
    &gemini_cli::VENDOR,
    &windsurf::VENDOR,
    &qwen_code::VENDOR,
    &auggie::VENDOR,
    &factory::VENDOR,
    &hermes::VENDOR,
    &opencode::VENDOR,
    &kilo::VENDOR,
    &grok::VENDOR,
    &vscode::VENDOR,
    &openclaw::VENDOR,
    &pi::VENDOR,
    &kimi_code::VENDOR,
    &cline::VENDOR,
    &amp::VENDOR,
    &kiro::VENDOR,
    &goose::VENDOR,
    &openhands::VENDOR,
    &crush::VENDOR,
    &junie::VENDOR,
    &antigravity::VENDOR,
    &devin_cli::VENDOR,
    &qoder::VENDOR,
    &codebuddy::VENDOR,
    &mistral_vibe::VENDOR,
    &trae::VENDOR,
    &agent_zero::VENDOR,
    &claude_cowork::VENDOR,
    &aider::VENDOR,
    &zed::VENDOR,
    &continue_dev::VENDOR,
    &codebuff::VENDOR,
    &open_interpreter::VENDOR,
    &aionui::VENDOR,
    &trae_agent::VENDOR,
];

pub fn vendor(id: &str) -> Option<&'static Vendor> {
    VENDORS.iter().copied().find(|vendor| vendor.id == id)
}
