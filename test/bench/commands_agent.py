"""Harbor's side of the overhead benchmark: runs each line of the instruction, and asks no model."""

from harbor.agents.nop import NopAgent


class CommandsAgent(NopAgent):
    @staticmethod
    def name():
        return "commands"

    async def run(self, instruction, environment, context):
        for command in instruction.strip().splitlines():
            await environment.exec(command=command)
