// Calls to claw's HTTP API, signed with the bearer secret.

import { language, t } from "./language.js";
import { forget, load } from "./storage.js";

const TIMEOUT_MS = 20_000;
const PATIENT_MS = 45_000; // claw gives an agent 30 seconds to start and answer

/** A failed call. `status` is 0 if no answer came. `details` is the error's body, which may name a field. */
export class ApiError extends Error {
  constructor(message, status, details = {}) {
    super(message);
    this.details = details;
    this.status = status;
  }

  get isFinal() {
    return this.status >= 400 && this.status < 500 && this.status !== 401;
  }
}

/** Returns the response if it is a success. */
export async function request(method, path, { headers, ...options } = {}) {
  const secret = load("secret");
  const response = await fetch(`/api${path}`, {
    method,
    headers: { ...headers, "Claw-Language": language, ...(secret && { Authorization: `Bearer ${secret}` }) },
    ...options,
  }).catch(unreachable);
  const { ok, status } = response;
  if (ok) return response;
  const answer = await response.json().catch(() => null);
  if (status === 401 && path !== "/sign-in" && secret === load("secret")) dropSecret();
  throw new ApiError(answer?.detail ?? t("httpError", { status }), status, answer ?? {});
}

/** A request with a JSON body and a JSON answer. */
export async function call(method, path, body, { patient = false } = {}) {
  const response = await request(method, path, {
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(patient ? PATIENT_MS : TIMEOUT_MS),
  });
  return response.json().catch(unreachable);
}

function unreachable() {
  throw new ApiError(t("unreachable"), 0);
}

/** Signs the page out. It reloads, so that nothing of the chats stays on it. */
export function dropSecret() {
  forget("secret");
  location.reload();
}
