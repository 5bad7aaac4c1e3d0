import type { FromWebview, Place } from "../schema/page.ts";

/** What the editor keeps across a reload. */
interface State {
  place?: Place;
  scroll?: number;
  /** By trial: whether the user has it open. */
  open?: Record<string, boolean>;
}

declare function acquireVsCodeApi(): {
  postMessage(message: FromWebview): void;
  getState(): State | undefined;
  setState(state: State): void;
};

const editor = acquireVsCodeApi();

export function send(message: FromWebview): void {
  editor.postMessage(message);
}

export function recall(): State {
  return editor.getState() ?? {};
}

export function remember(state: State): void {
  editor.setState({ ...recall(), ...state });
}
