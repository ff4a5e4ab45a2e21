# Turns lines of `LICENCE|NAME vVERSION` into a CycloneDX document.
{
  bomFormat: "CycloneDX",
  specVersion: "1.5",
  version: 1,
  metadata: {component: {type: "application", name: "hookward", version: $version}},
  components: [
    inputs
    | capture("^(?<licence>[^|]*)\\|(?<name>\\S+) v(?<version>\\S+)")
    | select(.name | startswith("hookward") | not)
    | {type: "library", name, version, purl: "pkg:cargo/\(.name)@\(.version | @uri)"}
      + if .licence == "" then {} else {licenses: [{expression: (.licence | gsub(" */ *"; " OR "))}]} end
  ] | unique
}
