// Reading, checking and changing agent profiles through claw's API.

import { call } from "../api.js";
import { t } from "../language.js";
import { apply } from "../state.js";

const PATH = "/settings/external-coding-tools";
let lastChange = Promise.resolve();

export const fetchProfiles = () => call("GET", PATH);
export const checkProfile = (profile) => call("POST", `${PATH}/check`, { profile });

/** A PUT replaces the file, so each change waits its turn and starts from what is there now. */
function rewrite(edit) {
  const change = async () => {
    const { version, profiles } = await fetchProfiles();
    await call("PUT", PATH, { version, profiles: edit(profiles) });
  };
  lastChange = lastChange.then(change, change);
  return lastChange.finally(() => apply({ type: "settings" }));
}

export const addProfile = (profile) => rewrite((all) => [...all, profile]);
export const removeProfile = (name) => rewrite((all) => all.filter((profile) => profile.name !== name));

export function changeProfile(name, fields) {
  return rewrite((all) => {
    if (!all.some((profile) => profile.name === name)) throw new Error(t("profileGone", { name }));
    return all.map((profile) => (profile.name === name ? { ...profile, ...fields } : profile));
  });
}
