<?xml version="1.0" encoding="utf-8"?>
<installer-gui-script minSpecVersion="2">
  <title>Hookward</title>
  <product id="dev.hookward.agent" version="@VERSION@"/>
  <volume-check script="true">
    <allowed-os-versions>
      <os-version min="12.0"/>
    </allowed-os-versions>
  </volume-check>
  <!-- Without both, Apple silicon would ask for Rosetta. -->
  <options customize="never" require-scripts="false" hostArchitectures="x86_64,arm64" rootVolumeOnly="true"/>
  <domains enable_localSystem="true"/>
  <choices-outline>
    <line choice="hookward"/>
  </choices-outline>
  <choice id="hookward" title="Hookward">
    <pkg-ref id="dev.hookward.agent"/>
  </choice>
  <pkg-ref id="dev.hookward.agent">hookward.pkg</pkg-ref>
</installer-gui-script>
