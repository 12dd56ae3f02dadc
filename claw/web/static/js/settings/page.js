// The settings page: fetches profiles and accounts while it is open, and draws them.

import { call } from "../api.js";
import { byId, keyedList, setText } from "../dom.js";
import { t } from "../language.js";
import { keepFresh, onChange, state } from "../state.js";
import { accountView } from "./account-card.js";
import { openEditor } from "./editor.js";
import { showNotice } from "./notice.js";
import { profileView } from "./profile-card.js";
import { fetchProfiles } from "./profiles-api.js";

let fetched = {};

async function fetchSettings() {
  if (state.view !== "settings") return fetched;
  const parts = [fetchProfiles(), call("GET", "/settings/accounts"), call("GET", "/agents")];
  const [file, list, agents] = await Promise.allSettled(parts);
  return { file: file.value, accounts: list.value?.accounts, agents: agents.value, error: file.reason ?? list.reason };
}

function trouble() {
  if (state.connection === "offline") return { tone: "warn", text: t("reconnecting") };
  const { error } = fetched;
  if (!error) return null;
  return error.details.broken ? { tone: "bad", text: t("brokenFile"), detail: error.message } : { tone: "bad", text: error.message };
}

export function startSettings() {
  const showProfiles = keyedList(byId("profiles"), (profile) => profile.name, profileView);
  const showAccounts = keyedList(byId("accounts"), (account) => account.name, accountView);
  keepFresh(() => [state.view, state.health.links], fetchSettings, (answer) => (fetched = answer));
  onChange(() => {
    if (state.view !== "settings") return;
    const { file, accounts, agents } = fetched;
    showNotice(byId("settings-trouble"), trouble());
    showProfiles(file?.profiles ?? []);
    showAccounts(agents && accounts ? accounts.map((account) => ({ ...account, agents })) : []);
    setText(byId("profiles-path"), file ? t("savedIn", { path: file.config_path }) : "");
    byId("add-profile").disabled = !file;
  });
  byId("add-profile").onclick = () => openEditor(null);
}
