# Put the deb or rpm files beside this playbook, then: ansible-playbook -i INVENTORY playbook.yml
- name: Deploy Hookward
  hosts: all
  become: true
  vars:
    hookward_kind: "{{ 'deb' if ansible_facts['os_family'] == 'Debian' else 'rpm' }}"
    hookward_patterns:
      deb: "hookward_*_{{ 'arm64' if ansible_facts['architecture'] == 'aarch64' else 'amd64' }}.deb"
      rpm: "hookward-[0-9]*.{{ ansible_facts['architecture'] }}.rpm"
    hookward_pattern: "{{ playbook_dir }}/{{ hookward_patterns[hookward_kind] }}"
    hookward_packages: "{{ query('ansible.builtin.fileglob', hookward_pattern) }}"
    hookward_copy: /var/cache/hookward.{{ hookward_kind }}
    hookward_check_rpm_signature: true
  tasks:
    - name: Find the package for this machine
      ansible.builtin.assert:
        that: hookward_packages | length == 1
        fail_msg: Exactly one file must match {{ hookward_pattern }}
        quiet: true

    - name: Make the settings folder
      ansible.builtin.file:
        path: /etc/hookward
        state: directory
        owner: root
        group: root
        mode: "0755"

    - name: Write the settings, which hold the enrolment token
      ansible.builtin.copy:
        src: hookward.toml
        dest: /etc/hookward/hookward.toml
        owner: root
        group: root
        mode: "0600"
      no_log: true

    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ hookward_packages | first }}"
        dest: "{{ hookward_copy }}"
        mode: "0644"

    - name: Install the deb
      ansible.builtin.apt:
        deb: "{{ hookward_copy }}"
      when: hookward_kind == 'deb'

    - name: Install the rpm
      ansible.builtin.dnf:
        name: "{{ hookward_copy }}"
        disable_gpg_check: "{{ not hookward_check_rpm_signature | bool }}"
      when: hookward_kind == 'rpm'

    - name: Keep the service running
      ansible.builtin.systemd:
        name: hookward
        enabled: true
        state: started
      when: ansible_facts['service_mgr'] == 'systemd'
