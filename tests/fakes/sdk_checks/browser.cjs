// The browser globals that RongCloud's web SDK needs. They reach loopback alone.
'use strict';
const http = require('node:http');
const Ws = require('ws');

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
const leanWindow = () => Object.assign(new EventTarget(), {
  location: { protocol: 'http:' }, navigator: { userAgent: 'node' }, document: new EventTarget(),
  localStorage: storage(), sessionStorage: storage(),
});

exports.install = (window = leanWindow()) => {
  provide('window', window);
  for (const name of ['location', 'navigator', 'document', 'localStorage', 'sessionStorage']) provide(name, window[name]);
  provide('XMLHttpRequest', Xhr);
  provide('WebSocket', class extends Ws {
    constructor(url) {
      if (!isLocal(url)) throw new Error(`not a loopback address: ${url}`);
      super(url);
    }
  });
};
