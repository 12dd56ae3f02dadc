// WeCom's own SDK, driven line by line. It calls only the socket that it is given, and that socket's downloads.
// Arguments: the fake's socket address, a bot id and a secret.
'use strict';
const readline = require('node:readline');
const { WSClient } = require('@wecom/aibot-node-sdk');

const [wsUrl, botId, secret] = process.argv.slice(2);
const emit = (kind, data) => process.stdout.write(JSON.stringify([kind, data ?? null]) + '\n');
const local = (url) => {
  if (new URL(url).hostname !== '127.0.0.1') throw new Error(`not a loopback address: ${url}`);
  return url;
};

const logger = { debug() {}, info() {}, warn() {}, error() {} };
const client = new WSClient({ wsUrl: local(wsUrl), botId, secret, logger, maxAuthFailureAttempts: 0 });
for (const name of ['authenticated', 'message', 'event']) client.on(name, (frame) => emit(name, frame));
client.on('error', (error) => emit('error', error.message));

const calls = {
  ping: () => client.wsManager.sendHeartbeat(),
  missedPongs: () => client.wsManager.missedPongCount,
  upload: (base64, options) => client.uploadMedia(Buffer.from(base64, 'base64'), options),
  download: async ({ url, aeskey }) => {
    const { buffer, filename } = await client.downloadFile(local(url), aeskey);
    return [filename ?? null, buffer.toString('base64')];
  },
};
readline.createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const [name, ...args] = JSON.parse(line);
    try {
      emit('result', await (calls[name] ?? client[name].bind(client))(...args));
    } catch (error) {
      emit('result', error instanceof Error ? { error: error.message } : error);
    }
  })
  .on('close', () => process.exit(0));
client.connect();
