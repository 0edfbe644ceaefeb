/**
 * How each format begins. Only these reach the decoder, which would also render SVG. The file-type package can't be
 * the gate: from a head alone it misses an image that is cut off or starts with long metadata.
 */
export const SIGNATURES = {
  png: /^\x89PNG/,
  jpeg: /^\xff\xd8\xff/,
  gif: /^GIF8[79]a/,
  webp: /^RIFF.{4}WEBP/s,
  tiff: /^(II[*+]\0|MM\0[*+])/,
  avif: /^\0\0..ftyp(avi[fs]|m[is]f1.{4}(.{4}){0,4}avi[fs])/s,
  heic: /^\0\0..ftyp(he[iv][cx]|m[is]f1)/s,
  bmp: /^BM.{13}\0\0\0/s,
}

export type ImageFormat = keyof typeof SIGNATURES
