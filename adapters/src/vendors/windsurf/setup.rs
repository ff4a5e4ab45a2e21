//! Where Windsurf lives, and where its hook goes.

use crate::setup::prelude::*;

const CURRENT: &str = "{managed}/hooks.json";
const LEGACY: PerOs = PerOs {
    linux: "/etc/windsurf/hooks.json",
    macos: "/Library/Application Support/Windsurf/hooks.json",
    windows: "C:/ProgramData/Windsurf/hooks.json",
};

pub(super) static SETUP: Setup = Setup {
    programs: &["windsurf", "devin-desktop"],
    // Its `package.json` may give the version of VS Code that it is built on, so that comes last.
    version_files: &[
        "/Applications/Devin.app/Contents/Info.plist",
        "/Applications/Windsurf.app/Contents/Info.plist",
        "/usr/share/devin-desktop/resources/app/product.json#windsurfVersion",
        "/usr/share/windsurf/resources/app/product.json#windsurfVersion",
        "{local}/Programs/Devin/resources/app/product.json#windsurfVersion",
        "{local}/Programs/Windsurf/resources/app/product.json#windsurfVersion",
        "/usr/share/windsurf/resources/app/package.json",
        "{local}/Programs/Windsurf/resources/app/package.json",
    ],
    root: Root::at("~/.codeium/windsurf"),
    marks: &["{root}", "~/.windsurf"],
    managed_folder: PerOs {
        linux: "/etc/devin",
        macos: "/Library/Application Support/Devin",
        windows: "C:/ProgramData/Devin",
    },
    // The legacy file is read by older builds, and by newer ones while the current file is absent.
    // Creating the current file would therefore drop anyone's hooks in the legacy one.
    managed: Placement::of(&[
        Part::hooks(CURRENT, entry).when(|view| {
            view.may_write(CURRENT) || !view.has_others(&view.document(LEGACY.on(view.home.os))["hooks"])
        }),
        Part::hooks(LEGACY.linux, entry).when(|view| view.home.os == Os::Linux),
        Part::hooks(LEGACY.macos, entry).when(|view| view.home.os == Os::Macos),
        Part::hooks(LEGACY.windows, entry).when(|view| view.home.os == Os::Windows),
    ])
    // Devin Local then takes Cascade's place, and is reported to read only the user's files.
    .until("3.9.19")
    .with_gaps(&[RESTRICTED]),
    user: Placement::of(&[Part::hooks("{root}/hooks.json", entry)])
        .with_gaps(&[RESTRICTED, gap("the JetBrains plugin reads another file")]),
    offers: &["create_managed_file"],
    ..Setup::BASE
};

const RESTRICTED: Gap = gap("no hook runs in Restricted Mode");

fn entry(call: &HookInvocation) -> Value {
    let mut entry = json!({"command": call.line(Shell::Any), "show_output": false});
    if call.os == Os::Windows {
        entry["powershell"] = call.line(Shell::PowerShell).into();
    }
    entry
}
