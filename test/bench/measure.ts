export async function secondsOf(work: () => Promise<unknown>) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

export async function median(runs: number, measure: () => Promise<number>) {
  const figures: number[] = [];
  for (let run = 0; run < runs; run++) figures.push(await measure());
  return figures.sort((a, b) => a - b)[Math.floor(runs / 2)];
}

export function report(what: string, figures: Record<string, number>) {
  const cells = Object.entries(figures).map(([name, figure]) => `${name}: ${Number(figure.toPrecision(3))}`);
  process.stdout.write(`${what} | ${cells.join(" | ")}\n`);
}
