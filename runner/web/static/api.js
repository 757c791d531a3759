// Addresses are relative, which is how each request carries the token.

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("runner ui has stopped. Start it again, and use its new address.");
  });
  if (response.ok) return response.json();
  throw new Error(
    response.status === 400 ? (await response.json()).error : `${response.status} ${response.statusText}`,
  );
}

export const get = (path) => request(path);

export async function post(path, body) {
  document.body.ariaBusy = "true";
  try {
    return await request(path, { method: "POST", body: JSON.stringify(body) });
  } finally {
    document.body.ariaBusy = "false";
    dispatchEvent(new Event("acted"));
  }
}
