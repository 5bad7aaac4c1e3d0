import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Citation } from "../schema/evidence.ts";
import type { Place } from "../schema/page.ts";
import { clip, count } from "../schema/text.ts";
import { send } from "./host.ts";

const FOLDED_CHARACTERS = 3000;

const TONES: Record<string, string> = {
  pass: "good",
  passing: "good",
  accepted: "good",
  confirmed: "good",
  fail: "bad",
  failing: "bad",
  refuted: "bad",
  error: "warning",
  flaky: "warning",
  pending: "warning",
};

export function Badge({ state }: { state: string }): VNode {
  return <span class={`badge ${TONES[state] ?? ""}`}>{state}</span>;
}

/** A button, so that the page holds no address that text could steer. */
export function Link({ to, children }: { to: Place; children: ComponentChildren }): VNode {
  return (
    <button type="button" class="link" onClick={(): void => send({ type: "open", place: to })}>
      {children}
    </button>
  );
}

export function Citations({ round, evidence }: { round: number; evidence: Citation[] }): VNode {
  return (
    <span class="citations">
      {evidence.map(({ task, attempt, step }) => (
        <Link to={{ round, task, attempt, step }}>
          {task}, attempt {attempt}, step {step}
        </Link>
      ))}
    </span>
  );
}

/** Text as it is, with the middle of a long one folded away until it is asked for. */
export function Output({ text }: { text: string }): VNode {
  const [isWhole, setWhole] = useState(false);
  if (!text) return <p class="quiet">(empty)</p>;
  if (text.length <= 2 * FOLDED_CHARACTERS) return <pre>{text}</pre>;
  return (
    <>
      <pre>{isWhole ? text : clip(text, FOLDED_CHARACTERS)}</pre>
      <button type="button" class="link" aria-expanded={isWhole} onClick={(): void => setWhole(!isWhole)}>
        {isWhole ? "Show less" : `Show all ${count(text.length, "character")}`}
      </button>
    </>
  );
}
