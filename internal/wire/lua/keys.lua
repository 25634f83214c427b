
-- Reading and writing what holds a name, whether that is a key or a reader's entry.

local function vote_in(value)
  return tonumber(string.match(value, ':(%d+):'))
end

-- A renewed lease records its token here, since its votes may differ.
local function token_key(attempt)
  return prefix .. 'redfence:token:' .. attempt
end

-- live returns the value in a reader's entry and its time left, unless it has expired.
local function live(entry, now)
  local expiry, value = string.match(entry or '', '^(%d+) (.*)')
  if expiry and tonumber(expiry) >= now then
    return value, expiry - now
  end
  return false
end

local function has_readers(name)
  return type(redis.pcall('HGET', name, READERS)) == 'string'
end

-- sweep deletes the expired entries in a list of fields, and returns a live one.
local function sweep(name, fields)
  local now, found, found_left = milliseconds(), false, nil
  for i = 1, #fields, 2 do
    local value, left = live(fields[i + 1], now)
    if value then
      found, found_left = value, left
    elseif fields[i] ~= READERS then
      call('HDEL', name, fields[i])
    end
  end
  return found, found_left
end

-- any_reader returns one reader's value and time left. If all have expired, it frees the name.
local function any_reader(name)
  local cursor = '0'
  repeat
    local page = call('HSCAN', name, cursor, 'COUNT', '8')
    local value, left = sweep(name, page[2])
    if value then
      return value, left
    end
    cursor = page[1]
  until cursor == '0'
  call('DEL', name)
  return false
end

local function is_full(name)
  return call('HLEN', name) > MAX_READERS and sweep(name, call('HGETALL', name)) and call('HLEN', name) > MAX_READERS
end

-- read returns what is in the way of a writer or a reader: a value, '' for a
-- key of another program's type, or false. For a reader's entry it adds the time left.
local function read(name, shared)
  local value = redis.pcall('GET', name)
  if type(value) ~= 'table' then
    return value
  elseif not has_readers(name) then
    return call('EXISTS', name) == 1 and ''
  elseif shared then
    return false
  end
  return any_reader(name)
end

-- read_for is read, but a reader also finds its own entry.
local function read_for(attempt, name)
  if not is_reader(attempt) then
    return read(name)
  end
  local value = read(name, true)
  if value then
    return value
  end
  return live(call('HGET', name, attempt), milliseconds())
end

-- The rest are for a name where nothing of another attempt's is in the way.

-- time_left is PTTL for the attempt's key or entry.
local function time_left(attempt, name)
  return not is_reader(attempt) and call('PTTL', name) or select(2, read_for(attempt, name)) or -2
end

local function write(name, value, ttl)
  if is_reader(value) then
    set_entry(name, value, math.max(ttl, 1))
  else
    call('SET', name, value, 'PX', math.max(ttl, 1))
  end
end

local function set_time_left(attempt, name, ttl)
  if is_reader(attempt) then
    set_entry(name, (read_for(attempt, name)), ttl)
  else
    call('PEXPIRE', name, ttl) -- which a full master allows
  end
end
