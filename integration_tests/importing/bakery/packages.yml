packages:
  - local: helpdesk
