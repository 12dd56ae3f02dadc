// The Node tool's stack with nothing added: RongCloud's SDK, and a Codex process for each turn.
// Arguments: the fake's navi address, an app key, a token, and `--lean` to do without jsdom.
'use strict';
const browser = require('../tests/fakes/sdk_checks/browser.cjs');

const [navi, appkey, token, mode] = process.argv.slice(2);

if (mode === '--lean') {
  browser.install();
} else {
  require('fake-indexeddb/auto');
  const { window } = new (require('jsdom').JSDOM)('', { url: 'http://localhost' });
  browser.install(Object.assign(window, { indexedDB, IDBKeyRange }));
}
const im = require('@rongcloud/imlib-next');

async function serve() {
  const { Codex } = await import(`${process.env.NODE_PATH}/@openai/codex-sdk/dist/index.js`);
  const codex = new Codex({ codexPathOverride: process.env.CLAW_CODEX_BIN });
  const settings = {
    workingDirectory: process.cwd(), skipGitRepoCheck: true, sandboxMode: 'workspace-write', approvalPolicy: 'never',
  };
  const threads = new Map();

  async function answer({ conversationType, targetId, messageType, senderUserId, content }) {
    if (messageType !== 'RC:TxtMsg' || senderUserId === im.getCurrentUserId()) return;
    if (!threads.has(targetId)) threads.set(targetId, codex.startThread(settings));
    const { finalResponse } = await threads.get(targetId).run(content.content);
    await im.sendMessage({ conversationType, targetId }, new im.TextMessage({ content: finalResponse }));
  }

  im.init({ appkey, navigators: [navi], logOutputLevel: 1 });
  im.addEventListener(im.Events.MESSAGES, ({ messages }) => messages.forEach(answer));
  im.addEventListener(im.Events.PULL_OFFLINE_MESSAGE_FINISHED, () => process.stdout.write('ready\n'));
  await im.connect(token);
}

serve();
