// HMAC-SHA-256, by RFC 2104 and FIPS 180-4. Browsers have their own only on HTTPS and loopback, and a phone may be on neither.

const BLOCK_BYTES = 64;

const primes = [];
for (let number = 2; primes.length < 64; number++) if (primes.every((each) => number % each)) primes.push(number);

const fractionBits = (root) => ((root % 1) * 2 ** 32) >>> 0;
const INITIAL = primes.slice(0, 8).map(Math.sqrt).map(fractionBits);
const ROUNDS = primes.map(Math.cbrt).map(fractionBits);

const turn = (word, bits) => (word >>> bits) | (word << (32 - bits));

function schedule(block) {
  const words = Uint32Array.from(ROUNDS, (_, index) => (index < 16 ? block.getUint32(4 * index) : 0));
  for (let index = 16; index < words.length; index++) {
    const [far, near] = [words[index - 15], words[index - 2]];
    const fromFar = turn(far, 7) ^ turn(far, 18) ^ (far >>> 3);
    const fromNear = turn(near, 17) ^ turn(near, 19) ^ (near >>> 10);
    words[index] = words[index - 16] + fromFar + words[index - 7] + fromNear;
  }
  return words;
}

function round([a, b, c, d, e, f, g, h], word, index) {
  const choice = (e & f) ^ (~e & g);
  const majority = (a & b) ^ (a & c) ^ (b & c);
  const first = h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + choice + ROUNDS[index] + word;
  const second = (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + majority;
  return Uint32Array.of(first + second, a, b, c, d + first, e, f, g);
}

function sha256(bytes) {
  const padded = new Uint8Array(Math.ceil((bytes.length + 9) / BLOCK_BYTES) * BLOCK_BYTES);
  padded.set([...bytes, 0x80]);
  new DataView(padded.buffer).setUint32(padded.length - 4, 8 * bytes.length);
  let state = Uint32Array.from(INITIAL);
  for (let start = 0; start < padded.length; start += BLOCK_BYTES) {
    const mixed = schedule(new DataView(padded.buffer, start)).reduce(round, state);
    state = state.map((word, index) => word + mixed[index]);
  }
  return [...state].flatMap((word) => [24, 16, 8, 0].map((shift) => (word >>> shift) & 0xff));
}

// `key` has at most 64 bytes. The result is in hexadecimal.
export function hmac(key, text) {
  const utf8 = new TextEncoder();
  const block = new Uint8Array(BLOCK_BYTES);
  block.set(utf8.encode(key));
  const inner = sha256([...block.map((byte) => byte ^ 0x36), ...utf8.encode(text)]);
  const outer = sha256([...block.map((byte) => byte ^ 0x5c), ...inner]);
  return outer.map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
