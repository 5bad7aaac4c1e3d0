import { CappedOutput } from "./output.ts";

const statusDigits = 3;

/** Reads one command's output from a shell's stream: what lies between two marks, each followed by a status. */
export class Frame {
  /** What came before the first mark, such as the engine's reason why the shell did not start. */
  readonly before = new CappedOutput();
  readonly output = new CappedOutput();
  begun = false;
  status: number | undefined;
  #mark: string;
  #held = Buffer.alloc(0);

  constructor(mark: string) {
    this.#mark = mark;
  }

  write(chunk: Buffer): void {
    if (this.status !== undefined) return;
    const bytes = Buffer.concat([this.#held, chunk]);
    const length = this.#mark.length + statusDigits;
    const at = bytes.indexOf(this.#mark);
    const found = at >= 0 && at + length <= bytes.length;
    // The last bytes may be the start of a mark.
    const end = found ? at : Math.max(0, bytes.length - length + 1);
    (this.begun ? this.output : this.before).write(bytes.subarray(0, end));
    this.#held = found ? Buffer.alloc(0) : bytes.subarray(end);
    if (!found) return;
    if (this.begun) this.status = Number(bytes.toString("latin1", at + this.#mark.length, at + length));
    this.begun = true;
    this.write(bytes.subarray(at + length));
  }

  /** For a stream that ended without its mark. */
  flush(): void {
    (this.begun ? this.output : this.before).write(this.#held);
    this.#held = Buffer.alloc(0);
  }
}
