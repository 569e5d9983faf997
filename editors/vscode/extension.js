// Starts `leakguard server`. VS Code loads this file only in a trusted workspace: see package.json.
const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const documentSelector = [
  ...["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme, language: "python" })),
  // Queries and settings that programs read.
  { scheme: "file", pattern: "**/*.{sql,yaml,yml,toml,json}" },
];

let client;
let lastRestart = Promise.resolve();

async function start(outputChannel) {
  const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const named = vscode.workspace.getConfiguration("leakguard").get("path") || "leakguard";
  const command = cwd && path.basename(named) !== named ? path.resolve(cwd, named) : named;
  const server = { command, args: ["server"], options: { cwd } };
  client = new LanguageClient("leakguard", server, { documentSelector, outputChannel });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      "leakguard did not start, so nothing is checked. Install it with its `server` extra, " +
        "and name the program in the setting `leakguard.path` if it is not on PATH.",
    );
  }
}

async function stop() {
  if (client?.isRunning()) {
    await client.dispose();
  }
}

function activate(context) {
  const output = vscode.window.createOutputChannel("leakguard");
  const startAgain = () => start(output);
  // Each restart waits for the one before, so that there is never a second server.
  const restart = () => (lastRestart = lastRestart.then(stop).then(startAgain, startAgain));
  context.subscriptions.push(
    output,
    vscode.commands.registerCommand("leakguard.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("leakguard")) {
        restart();
      }
    }),
  );
  return restart();
}

module.exports = { activate, deactivate: stop };
