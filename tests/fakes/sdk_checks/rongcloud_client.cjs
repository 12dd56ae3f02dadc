// RongCloud's own web SDK, driven line by line.
// Arguments: the fake's navi address, an app key and a token.
'use strict';
const readline = require('node:readline');

const [navi, appkey, token] = process.argv.slice(2);
const emit = (kind, data) => process.stdout.write(JSON.stringify([kind, data ?? null]) + '\n');
require('./browser.cjs').install();

const im = require('@rongcloud/imlib-next');
im.init({ appkey, navigators: [navi], logOutputLevel: 1 });
for (const name of ['SUSPEND', 'DISCONNECT', 'PULL_OFFLINE_MESSAGE_FINISHED', 'MESSAGE_MODIFIED']) {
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
