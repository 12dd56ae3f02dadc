// RongCloud's own web SDK, with the few browser globals that it needs.
// Arguments: the fake's navi address, an app key and a token.
'use strict';
const http = require('node:http');
const readline = require('node:readline');
const Ws = require('ws');

const [navi, appkey, token] = process.argv.slice(2);
const emit = (kind, data) => process.stdout.write(JSON.stringify([kind, data ?? null]) + '\n');
const isLocal = (url) => new URL(url).hostname === '127.0.0.1';
const provide = (name, value) => Object.defineProperty(globalThis, name, { value, configurable: true, writable: true });
console.log = console.info = console.debug = console.warn = console.error;

class Xhr {
  headers = {};
  upload = {};
  status = 0;
  open(method, url) { Object.assign(this, { method, url }); }
  setRequestHeader(name, value) { this.headers[name] = value; }
  abort() { this.request?.destroy(); }
  async send(body) {
    if (!isLocal(this.url)) return setImmediate(() => this.onerror?.());
    if (body && typeof body !== 'string') {
      const packed = new Response(body);
      this.headers['Content-Type'] ??= packed.headers.get('content-type');
      body = Buffer.from(await packed.arrayBuffer());
    }
    this.request = http.request(this.url, { method: this.method, headers: this.headers }, async (reply) => {
      this.responseText = Buffer.concat(await reply.toArray()).toString();
      Object.assign(this, { status: reply.statusCode, readyState: 4 });
      this.onreadystatechange?.();
    });
    this.request.on('error', () => this.onerror?.()).end(body);
  }
}

const storage = (map = new Map()) => ({
  getItem: (k) => map.get(k) ?? null, setItem: (k, v) => map.set(k, String(v)), removeItem: (k) => map.delete(k),
});
provide('window', Object.assign(new EventTarget(), {
  location: { protocol: 'http:' }, navigator: { userAgent: 'node' }, document: new EventTarget(),
  localStorage: storage(), sessionStorage: storage(),
}));
for (const name of ['location', 'navigator', 'document', 'localStorage', 'sessionStorage']) provide(name, window[name]);
provide('XMLHttpRequest', Xhr);
provide('WebSocket', class extends Ws {
  constructor(url) {
    if (!isLocal(url)) throw new Error(`not a loopback address: ${url}`);
    super(url);
  }
});

const im = require('@rongcloud/imlib-next');
im.init({ appkey, navigators: [navi], logOutputLevel: 1 });
for (const name of ['SUSPEND', 'DISCONNECT', 'PULL_OFFLINE_MESSAGE_FINISHED']) {
  im.addEventListener(im.Events[name], (data) => emit(name, data));
}
im.addEventListener(im.Events.MESSAGES, ({ messages }) => messages.forEach((message) => emit('message', message)));

const calls = {
  connect: () => im.connect(token),
  send: (to, type, content) => im.sendMessage(to, new im.BaseMessage(type, content)),
  upload: (name, text) => im.upload({ fileType: im.FileType.FILE, file: new File([text], name, { type: 'text/plain' }) }),
};
readline.createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const [name, ...args] = JSON.parse(line);
    emit('result', await (calls[name] ?? im[name])(...args));
  })
  .on('close', () => process.exit(0));
