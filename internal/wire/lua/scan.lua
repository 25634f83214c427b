
-- The operations that list keys. Each answers PAGE, a text, and its entries.

-- describe gives `add` the value and TTL of a key, or of each of its readers.
-- An ACL may deny the key, and it may be another program's, or huge.
local function describe(key, left, add)
  local value = redis.pcall('GETRANGE', key, '0', '1099')
  if type(value) == 'table' and not find(value.err, 'WRONGTYPE', 1, true) then
    value = redis.pcall('GET', key) -- release 1 needed no right to GETRANGE
  end
  if type(value) == 'string' then
    add(key, string.sub(value, 1, 1100), left)
  elseif has_readers(key) then
    local fields, now = call('HGETALL', key), milliseconds()
    for i = 2, #fields, 2 do
      value, left = live(fields[i], now)
      if value then
        add(key, value, left)
      end
    end
  elseif find(value.err, 'WRONGTYPE', 1, true) then
    add(key, '', left)
  else
    error(value) -- a lock that is left out would not be copied
  end
end

-- locks lists those of keys[first..last] that look like locks.
local function locks(text, keys, first, last)
  local answer, n, tokens = {PAGE, text}, 2, token_key('')
  local function add(key, value, left)
    if #value < 1100 and string.byte(value, 33) == 58 then
      answer[n + 1], answer[n + 2], answer[n + 3], n = key, value, left, n + 3
    end
  end
  for i = first, last do
    local left = find(keys[i], tokens, 1, true) ~= 1 and redis.pcall('PTTL', keys[i])
    if type(left) == 'number' and left >= 0 then
      describe(keys[i], left, add)
    elseif type(left) == 'table' then
      add(keys[i], string.rep('?', 32) .. ':', 0) -- wire.Denied
    end
  end
  return answer
end

-- scan(cursor, pattern, count) lists one page. Its text is the next cursor and
-- the process, for which alone that cursor means anything.
function ops.scan(at)
  local page, info = call('SCAN', ARGV[at], 'MATCH', ARGV[at + 1], 'COUNT', ARGV[at + 2]), redis.pcall('INFO', 'server')
  local process = type(info) == 'string' and string.match(info, 'run_id:(%w+)') or ''
  return locks(page[1] .. ' ' .. process, page[2], 1, #page[2])
end

-- reread(keys...)
function ops.reread(at, last)
  return locks('', ARGV, at, last)
end

-- inspect(anyway, permits, name) lists whatever holds a name and that many of
-- its permits. Its text counts the waiters, and each entry ends with its recorded token.
function ops.inspect(at)
  if since and ARGV[at] == '' then
    return SITS_OUT
  end
  local name, permits = ARGV[at + 2], tonumber(ARGV[at + 1])
  local keys, gate = {name}, name .. ':permit:'
  for permit = 1, permits do
    keys[permit + 1] = gate .. permit - 1
  end
  if permits > 0 and redis.pcall('EXISTS', unpack(keys, 2)) == 0 then
    keys = {name}
  end
  local function waiters(of)
    local earliest, _, dozing = head(of)
    return earliest and call('ZCARD', queue_of(of)) - dozing or 0
  end
  local answer = {PAGE, waiters(name) + (keys[2] and waiters(gate) or 0) .. ''}
  local function add(key, value, left)
    local n, token = #answer, redis.pcall('GET', token_key(string.sub(value, 1, 32)))
    answer[n + 1], answer[n + 2], answer[n + 3], answer[n + 4] = key, value, left, tonumber(token) or 0
  end
  for n, key in ipairs(keys) do
    local left = (n == 1 and call or redis.pcall)('PTTL', key)
    if type(left) == 'number' and left ~= -2 then
      describe(key, left, add)
    end
  end
  return answer
end
