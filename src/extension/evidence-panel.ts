import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import PQueue from "p-queue";
import * as vscode from "vscode";
import * as z from "zod";
import { FromWebview, type Page, Place, type ToWebview } from "../schema/page.ts";
import { messageOf } from "../schema/parse.ts";
import type { Monitor } from "./monitor.ts";
import { loadPage } from "./pages.ts";
import { plain } from "./plain.ts";

export const EVIDENCE_VIEW = "ahe.evidence";

/** One tab that shows a page of evidence at a time, and keeps it current. */
export class EvidencePanel implements vscode.WebviewPanelSerializer {
  private view?: { panel: vscode.WebviewPanel; place: Place; goTo?: Place; shown?: Page; isReady?: boolean };
  private readonly updates = new PQueue({ concurrency: 1 });

  constructor(
    private readonly extension: vscode.Uri,
    private readonly monitor: Monitor,
  ) {}

  open(place: Place): void {
    if (this.view) this.view.panel.reveal();
    else {
      const panel = vscode.window.createWebviewPanel(EVIDENCE_VIEW, "Evidence", vscode.ViewColumn.Active, {
        retainContextWhenHidden: true,
        enableFindWidget: true,
      });
      this.adopt(panel, place);
    }
    this.go(place, place);
  }

  async deserializeWebviewPanel(panel: vscode.WebviewPanel, state: unknown): Promise<void> {
    const place = z.object({ place: Place }).safeParse(state).data?.place;
    if (!place || this.view) return void panel.dispose();
    this.adopt(panel, place);
    this.go(place);
  }

  private go(place: Place, goTo?: Place): void {
    if (!this.view) return;
    Object.assign(this.view, { place, goTo });
    this.view.panel.title = plain(`${place.task ?? "Overview"} · Round ${place.round}`);
    this.update();
  }

  private adopt(panel: vscode.WebviewPanel, place: Place): void {
    const view: EvidencePanel["view"] = { panel, place };
    this.view = view;
    const file = (path: string): vscode.Uri => vscode.Uri.joinPath(this.extension, path);
    panel.iconPath = file("media/icon.png");
    panel.webview.options = { enableScripts: true, localResourceRoots: [file("dist"), file("media")] };
    panel.webview.html = html(panel.webview, file);
    panel.webview.onDidReceiveMessage((data) => {
      const message = FromWebview.parse(data);
      if (message.type === "open") this.go(message.place, message.place);
      if (message.type === "openChange") void vscode.commands.executeCommand("ahe.openChange", message.id);
      if (message.type !== "ready") return;
      // The editor loads the page afresh when its tab moves to another window.
      Object.assign(view, { isReady: true, shown: undefined });
      this.update();
    });
    panel.onDidChangeViewState(() => this.update());
    const following = this.monitor.onDidChange(() => this.update());
    panel.onDidDispose(() => {
      following.dispose();
      this.view = undefined;
    });
  }

  private update(): void {
    if (!this.updates.size) void this.updates.add(() => this.send());
  }

  private async send(): Promise<void> {
    const { view } = this;
    if (!view?.isReady || !view.panel.visible) return;
    const { place, goTo, shown } = view;
    const page = await this.load(place, shown).catch(
      (error): Page => ({ kind: "problem", message: messageOf(error) }),
    );
    if (view !== this.view || place !== view.place || (!goTo && isDeepStrictEqual(page, shown))) return;
    Object.assign(view, { shown: page, goTo: undefined });
    void view.panel.webview.postMessage({ page, goTo } satisfies ToWebview);
  }

  private async load(place: Place, shown?: Page): Promise<Page> {
    return loadPage(this.monitor.project ?? (await this.monitor.current()), place, shown);
  }
}

/** Holds no text from the workspace: that arrives in messages, and is set as text. */
function html(webview: vscode.Webview, file: (path: string) => vscode.Uri): string {
  const nonce = randomUUID();
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evidence</title>
<link rel="stylesheet" href="${webview.asWebviewUri(file("media/evidence.css"))}">
</head>
<body><main></main><script nonce="${nonce}" src="${webview.asWebviewUri(file("dist/webview.js"))}"></script></body>
</html>`;
}
