/** Text from tasks and models stays text: its control characters could otherwise drive the terminal. */
export function print(stream: NodeJS.WriteStream, text: string): void {
  stream.write(`${text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]/gu, "\uFFFD")}\n`);
}
