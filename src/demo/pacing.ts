import { type LlamaModel, TokenBias } from "node-llama-cpp";

const loopLength = 50;
const push = 40;

/** Favours the quote that ends a JSON string, and shuns the comma that would start one more item. */
export function closingBias(model: LlamaModel): TokenBias {
  const bias = TokenBias.for(model);
  for (const token of model.iterateAllTokens()) {
    const text = model.detokenize([token]);
    if (/^["}\]]*,/.test(text)) bias.set(token, { logit: -push });
    else if (/^"[}\])]*$/.test(text)) bias.set(token, { logit: push });
  }
  return bias;
}

/**
 * Whether JSON that is being written should be closed now: it goes round in a loop, its last string has used
 * half of the tokens that were left for it, or the end of the budget is near. `pieces` has each token's text.
 */
export function shouldClose(pieces: string[], budget: number): boolean {
  const text = pieces.join("");
  const loops = text.split(text.slice(-loopLength)).length > 3;
  const lastQuote = text.replace(/\\./g, "__").lastIndexOf('"');
  let end = 0;
  const stringStart = pieces.findIndex((piece) => {
    end += piece.length;
    return end > lastQuote;
  });
  return loops || pieces.length > (stringStart + budget) / 2 || pieces.length > budget * 0.8;
}
