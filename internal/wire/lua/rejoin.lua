
-- The operations by which a master that sits out comes to vote again.

local role, max_ttl, nonce = string.match(ARGV[4], '^.(.). %d+ (%d+) (%x+)')
local base = math.min(max_ttl, 60000) -- see note_ttl

local function microseconds()
  local t = call('TIME')
  return t[1] * 1000000 + t[2]
end

local function number_in(field)
  return tonumber(call('HGET', state, field) or 0) or 0
end

-- lower_longest forgets the long TTLs once no lease uses one. Those that were
-- granted before they were listed count until `keep`.
local function lower_longest()
  if format ~= '2' then
    return
  end
  if longest <= math.max(usual, 1) or number_in('keep') > microseconds() then
    return
  end
  local long = prefix .. 'redfence:long'
  local names = call('ZRANGE', long, '0', '999')
  for _, name in ipairs(names) do
    local left = redis.pcall('PTTL', name)
    if type(left) ~= 'number' or left > usual then
      return
    elseif role == 'a' then
      redis.pcall('ZREM', long, name)
    end
  end
  if not names[1000] then
    longest = math.max(usual, 1)
    if role == 'a' then
      redis.pcall('HSET', state, 'longest', longest)
    end
  end
end

-- hello(beat) fails on a master that cannot write. Its caller wants the standing.
-- Unless it is a mere beat, it also brings the client's max TTL.
function ops.hello(at)
  call('SET', prefix .. 'redfence:never', '', 'XX')
  if ARGV[at] == '' and role == 'a' and format == '2' and not since and base < number_in('base') then
    local keep = math.max(number_in('keep'), microseconds() + usual * 1000)
    usual = math.min(usual, base)
    call('HSET', state, 'base', base, 'usual', usual, 'keep', keep)
  end
  lower_longest()
  return OK
end

-- highest returns the highest counter or floor. A voter with a counter that
-- makes no sense has forgotten it.
local function highest()
  local most, fields = floor, call('HGETALL', state)
  for i = 1, #fields, 2 do
    if find(fields[i], '^%d') then
      if find(fields[i + 1], '^[1-9]%d*$') then
        most = math.max(most, tonumber(fields[i + 1]))
      elseif since then
        call('HDEL', state, fields[i])
      else
        call('HDEL', state, 'floor') -- the next call finds it unsound
        error({err = 'has a damaged token counter, and will rejoin'})
      end
    end
  end
  if most >= MAX_TOKEN then
    error({err = 'DAMAGED'})
  end
  return most
end

-- survey() answers that, and the clock.
function ops.survey()
  lower_longest()
  return {NUMBERS, highest(), microseconds()}
end

-- to_format_2 gives a voter a mark that no client has heard yet.
local function to_format_2(new_mark)
  format, mark, usual = '2', new_mark and new_mark .. ':0', math.min(longest, base)
  call('HSET', state, 'format', format, 'base', base, 'usual', usual)
  if mark then
    call('HSET', state, 'mark', mark)
  end
end

-- let_in ends the sit-out.
local function let_in(new_floor, new_size, new_format)
  floor = math.max(floor, tonumber(new_floor))
  highest()
  call('HSET', state, 'floor', floor, 'size', new_size, 'longest', longest)
  if new_format == '2' or format == '2' then
    to_format_2(since)
  end
  if longest <= usual then -- what was listed while it knew no base is not long after all
    redis.pcall('DEL', prefix .. 'redfence:long')
  end
  call('HDEL', state, 'since', 'epoch', 'claim', 'claimed', 'fenced', 'mature', 'was', longest == 0 and 'longest' or 'keep')
  since, size, member = false, new_size, true
end

local function sits_out_since(name)
  return since == name and name ~= '?'
end

-- admit(since, floor, longest, format)
function ops.admit(at)
  if not sits_out_since(ARGV[at]) then
    return REFUSED
  end
  longest = math.max(longest, tonumber(ARGV[at + 2]))
  let_in(ARGV[at + 1], group_size, ARGV[at + 3])
  return OK
end

-- upgrade(wait) moves a master to format 2. Release 1's leases and rounds are
-- over after the wait, and only then may catch-up count on it.
function ops.upgrade(at)
  if format == '1' and member then
    local now = microseconds()
    call('HSET', state, 'mature', now + ARGV[at] * 1000, 'keep', now + ARGV[at] * 1000)
    to_format_2(not since and string.format('%.0f-', now) .. nonce)
  end
  return OK
end
