id: destructive.system_folder
version: "1"
title: Deletion of a system folder
description: A top-level folder of the operating system is deleted or emptied.
severity: critical
tags: [attack.t1485]
expr: |-
  effects.deletes.glob([
    "/{bin,boot,dev,etc,lib,lib64,opt,sbin,srv,usr,var,usr/{bin,lib,sbin,local,share},var/lib}{,/[*]}",
    "/{Applications,Library,System,Volumes}{,/[*]}", "/etc/{passwd,shadow,fstab}",
    "?:/{Windows,Windows/System32,Program Files,Program Files (x86),ProgramData}{,/[*],/[*].[*]}"])
deny_message: This would delete part of the operating system. Name the exact files that should go.
