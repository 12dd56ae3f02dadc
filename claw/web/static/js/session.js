// Signing in and out. A browser that is signed out keeps nothing but its language.

import { call, dropSecret } from "./api.js";
import { allComments, placeOf } from "./changes/comments.js";
import { confirmed } from "./confirm.js";
import { byId, element } from "./dom.js";
import { applyLanguage, t } from "./language.js";
import { decorate } from "./markdown.js";
import { unsent } from "./outbox.js";
import { forget, keysUnder, load, save } from "./storage.js";

export const codeInAddress = () => new URLSearchParams(location.hash.slice(1)).get("code");

const forgetAllBut = (...kept) => keysUnder("").filter((key) => !kept.includes(key)).forEach(forget);

function typedTexts() {
  const messages = unsent().map(({ text }) => text);
  const comments = allComments().map((comment) => `${placeOf(comment)}\n${comment.text}`);
  return [...messages, ...keysUnder("draft.").map(load), ...comments].filter(Boolean);
}

/** Exchanges a sign-in link's code for a secret. If that fails, returns the key of the text to show. */
export async function signIn(code) {
  if (!code) return "signInHelp";
  history.replaceState(null, "", "/");
  try {
    const { secret } = await call("POST", "/sign-in", { code });
    save("signIn", crypto.randomUUID()); // not a time, since a phone's clock may be put back
    save("secret", secret);
  } catch (error) {
    return error.status ? "linkExpired" : "unreachable";
  }
}

/** It works offline too. claw then still knows the secret, but nobody has it any more. */
export async function signOut() {
  const hasUnsent = typedTexts().length || load("files");
  if (hasUnsent && !(await confirmed(t("signOutQuestion"), t("signOutHelp"), t("signOut")))) return;
  forgetAllBut("language", "secret"); // first, or the outbox could still send what was just given up
  await call("POST", "/sign-out", {}).catch(() => {});
  forgetAllBut("language");
  dropSecret();
}

function showReason(reason) {
  byId("signed-out-reason").dataset.text = reason;
  applyLanguage();
}

/** On a home screen the page has no address bar, and on an iPhone not the browser's sign-in either. */
async function signInByPastedLink(event) {
  event.preventDefault();
  const pasted = byId("sign-in-link").value.normalize("NFKC").trim();
  const reason = await signIn(/code=([\w-]+)/.exec(pasted)?.[1] ?? pasted);
  if (reason) showReason(reason);
  else location.reload();
}

/** If the sign-in ran out by itself, what was typed is shown this once, to be copied. */
export function showSignedOut(reason) {
  const left = typedTexts();
  forgetAllBut("language");
  byId("left-unsent").hidden = !left.length;
  byId("left-unsent").append(...left.map((text) => element("pre", {}, element("code", {}, text))));
  byId("sign-in-form").onsubmit = signInByPastedLink;
  decorate(byId("signed-out"));
  showReason(reason);
  byId("signed-out").hidden = false;
}
