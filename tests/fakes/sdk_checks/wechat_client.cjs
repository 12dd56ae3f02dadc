// Tencent's own WeChat client, the OpenClaw plugin, driven line by line.
// Arguments: the plugin's folder, the fake's address and a token.
'use strict';
const readline = require('node:readline');
const { register } = require('node:module');
const { PassThrough } = require('node:stream');
const { pathToFileURL } = require('node:url');

const [plugin, baseUrl, token] = process.argv.slice(2);
const cdnBaseUrl = `${baseUrl}/c2c`;

// The log-in talks to a person on the terminal, so it gets a terminal of its own.
const [commands, keyboard] = [process.stdin, new PassThrough()];
const write = process.stdout.write.bind(process.stdout);
const emit = (kind, data) => write(JSON.stringify([kind, data ?? null]) + '\n');
Object.defineProperty(process, 'stdin', { value: keyboard });
process.stdout.write = (text) => String(text).endsWith('：') && emit('prompt', text);

// The log-in's host is fixed, and a redirect is always to HTTPS. Both lead to the fake, and nothing else passes.
const realFetch = fetch;
globalThis.fetch = (address, options) => {
  const url = new URL(address);
  if (![new URL(baseUrl).host, 'ilinkai.weixin.qq.com'].includes(url.host)) throw new Error(`not the fake: ${url}`);
  return realFetch(baseUrl + url.pathname + url.search, { ...options, redirect: 'error' });
};

// The little that these modules import from OpenClaw itself.
const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const host = asModule(`
  export const normalizeAccountId = (id) => id;
  export const resolvePreferredOpenClawTmpDir = () => process.env.HOME;
  export const withFileLock = (path, options, work) => work();`);
register(asModule(`export const resolve = (name, context, next) =>
  name.startsWith('openclaw/') ? { url: ${JSON.stringify(host)}, shortCircuit: true } : next(name, context);`));

async function main() {
  const sdk = {};
  for (const name of ['api/api', 'auth/login-qr', 'media/media-download', 'messaging/inbound',
    'messaging/partial-quote', 'messaging/send', 'messaging/send-media']) {
    Object.assign(sdk, await import(pathToFileURL(`${plugin}/dist/src/${name}.js`)));
  }
  const opts = { baseUrl, token };
  const calls = {
    start: () => sdk.notifyStart(opts),
    stop: () => sdk.notifyStop(opts),
    poll: (cursor) => sdk.getUpdates({ ...opts, get_updates_buf: cursor }),
    read: (message) => sdk.weixinMessageToMsgContext(message, 'bot'),
    part: (text, part) => sdk.resolvePartialQuote(text, part).resolved,
    send: (to, contextToken, text) => sdk.sendMessageWeixin({ to, text, opts: { ...opts, contextToken } }),
    sendFile: (to, contextToken, filePath) =>
      sdk.sendWeixinMediaFile({ to, filePath, text: '', cdnBaseUrl, opts: { ...opts, contextToken } }),
    async download(item) {
      let content;
      const saveMedia = async (buffer) => ({ path: (content = buffer.toString('hex')) });
      await sdk.downloadMediaFromItem(item, { cdnBaseUrl, saveMedia, log() {}, errLog: console.error, label: '' });
      return content;
    },
    async type(user, contextToken, status) {
      const { typing_ticket } = await sdk.getConfig({ ...opts, ilinkUserId: user, contextToken });
      await sdk.sendTyping({ ...opts, body: { ilink_user_id: user, typing_ticket, status } });
    },
    async logIn() {
      const { sessionKey, qrcodeUrl } = await sdk.startWeixinLoginWithQr({ apiBaseUrl: baseUrl });
      sdk.waitForWeixinLogin({ sessionKey, apiBaseUrl: baseUrl }).then((outcome) => emit('login', outcome));
      return qrcodeUrl;
    },
    enter: (digits) => keyboard.write(`${digits}\n`),
  };
  for await (const line of readline.createInterface({ input: commands })) {
    const [name, ...args] = JSON.parse(line);
    emit('result', await (async () => calls[name](...args))().catch((error) => ({ error: error.message })));
  }
  process.exit(0);
}

main();
