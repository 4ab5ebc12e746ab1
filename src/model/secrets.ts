// Launchers pass passwords and tokens as arguments, and captures are made to be sent to others.
// Masking a harmless value costs little, so every doubt goes that way.

const MASK = "***";

/** Anywhere in a name. */
const SECRET_PART =
  /passw|passphrase|secret|token|credential|cookie|ticket|session|bearer|signature|auth(?!or(?!i[sz]))|login|jwt|licen[cs]e|(?:api|access|cd|private)key|exchangecode/;
/** As the last word of a name. */
const SECRET_WORD = /^(?:key|pass|pwd?|pin|otp|sig|sid)$/;

function namesSecret(name: string): boolean {
  const words =
    name
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .toLowerCase()
      .match(/[a-z]+/g) ?? [];
  return SECRET_PART.test(words.join("")) || SECRET_WORD.test(words.at(-1) ?? "");
}

const OPTION = /^(?:--?|[+/])([\w.-]+)$/;
const OPTION_WITH_VALUE = /^((?:(?:--?|[+/])[\w.-]+[=:])|[\w.-]+=)[\s\S]+$/;
/** Tokens too can start with a dash, but hardly with only lower-case words after it. */
const NEXT_OPTION = /^(?:--[a-z][a-zA-Z-]*|-[a-z]+)(?:=|$)/;

/** Inside a shell command, a URL's query, a header or JSON: a name, what follows it, and where its value would start. */
const INNER_NAME = /(?<![\w.-])([\w.-]+)(["']?\s*[=:]\s*(?:(?:Bearer|Basic)\s+)?|\s+)/g;
const INNER_VALUE = /"(?:[^"\\]|\\.)*"|'[^']*'|\*{3}(?=[,}])|[^\s&?"']+/y;
const URL_PASSWORD = /(:\/\/[^\s/:@]*:)[^\s/]*@/g;
const JSON_WEB_TOKEN = /(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*/g;

function maskInside(text: string): string {
  let masked = "";
  let copied = 0;
  for (const { 0: lead, 1: name, 2: separator, index } of text.matchAll(INNER_NAME)) {
    const isOption = name.startsWith("-") || text[index - 1] === "+";
    if (index < copied || !namesSecret(name) || !(isOption || separator.trim())) continue;
    INNER_VALUE.lastIndex = index + lead.length;
    if (!INNER_VALUE.test(text)) continue;
    masked += text.slice(copied, index + lead.length) + MASK;
    copied = INNER_VALUE.lastIndex;
  }
  return masked + text.slice(copied);
}

/** A command line with `***` for the values of its passwords, tokens and keys. */
export function maskSecrets(command: readonly string[]): string[] {
  return command.map((argument, index) => {
    const option = OPTION.exec(command[index - 1] ?? "")?.[1];
    if (option && namesSecret(option) && !NEXT_OPTION.test(argument)) return MASK;
    const lead = OPTION_WITH_VALUE.exec(argument)?.[1];
    if (lead && namesSecret(lead)) return lead + MASK;
    return maskInside(argument.replace(URL_PASSWORD, `$1${MASK}@`).replace(JSON_WEB_TOKEN, MASK));
  });
}
