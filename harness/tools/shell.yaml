description: Run a bash command. Each call starts a new shell in the task's working directory.
parameters:
  type: object
  properties:
    command:
      type: string
    timeoutSec:
      type: integer
      minimum: 1
      description: Kill it after this many seconds. Default 120.
    background:
      type: boolean
      description: Leave it running and return at once.
  required: [command]
