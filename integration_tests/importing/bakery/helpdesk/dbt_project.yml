name: helpdesk
version: "1.0"
models:
  helpdesk: {+schema: helpdesk}
