import { compare } from './compare/index.js'
import { overview } from './overview/index.js'
import { query } from './query/index.js'
import { read } from './read/index.js'
import { search } from './search/index.js'

/** By the name of the library's method and of the `session` command. */
export const QUESTIONS = {
  read,
  search,
  overview,
  compare,
  query,
}
