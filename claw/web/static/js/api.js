// Calls to the service, with the bearer secret.

import { t } from "./language.js";
import { forget, load } from "./saved.js";

const PATIENCE_MS = 20_000;

export class ApiError extends Error {
  /** `status` is 0 when no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get isFinal() {
    return this.status >= 400 && this.status < 500 && this.status !== 401;
  }
}

export async function call(method, path, body) {
  const secret = load("secret");
  const response = await fetch(`/api${path}`, {
    method,
    headers: { "Content-Type": "application/json", ...(secret && { Authorization: `Bearer ${secret}` }) },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new ApiError(t("unreachable"), 0);
  });
  const { ok, status } = response;
  const answer = await response.json().catch(() => null);
  if (ok) return answer;
  if (status === 401 && path !== "/sign-in" && secret === load("secret")) dropSecret();
  throw new ApiError(answer?.detail ?? t("httpError", { status }), status);
}

/** Reloading leaves nothing of the chats on the page. */
export function dropSecret() {
  forget("secret");
  location.reload();
}
