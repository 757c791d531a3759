"use strict";

function encodeCursor(position) {
  return Buffer.from(JSON.stringify(position)).toString("base64");
}

function decodeCursor(cursor) {
  return JSON.parse(Buffer.from(cursor, "base64").toString());
}

// A frame is the payload's length, in two bytes, and then the payload.
function frame(payload) {
  const header = Buffer.alloc(2);
  header.writeUInt16BE(payload.length);
  return Buffer.concat([header, payload]);
}

module.exports = { decodeCursor, encodeCursor, frame };
