-- Acquire and Release. A lock is a string with a TTL: <attempt>:<vote>:<owner>.
-- Names are ARGV[first..last]. The counter of ARGV[i] is ARGV[i + shift].

longest, floor = tonumber(longest), tonumber(floor)

-- An operation gets the positions of its first and last argument in ARGV.
local ops = {}

-- outcome turns an error into its text, so that one operation fails alone.
local function outcome(ok, result)
  return ok and result or type(result) == 'table' and result.err or tostring(result)
end

-- rest() defines, and returns, what the files after lock.lua hold. A batch of
-- free names needs none of it, and defining it would add a third to the call's fixed cost.
local rest

-- unwanted reports in one call that nobody waits for the names and, if `free`
-- is asked for, that nobody holds them.
local function unwanted(first, last, free)
  local keys, n = {}, 0
  for i = first, last do
    n = n + 1
    keys[n] = queue_of(ARGV[i])
    if free then
      n = n + 1
      keys[n] = ARGV[i]
    end
  end
  return redis.pcall('EXISTS', unpack(keys)) == 0
end

local function raise_longest(ttl)
  if tonumber(ttl) > longest then
    call('HSET', state, 'longest', ttl)
    longest = tonumber(ttl)
  end
end

local function grant(attempt, ttl, owner, first, last, shift)
  local vote, counted = floor + 1, 0
  for i = first, last do
    counted = call('HINCRBY', state, ARGV[i + shift], '1')
    if counted > vote then
      vote = counted
    end
  end
  if counted < vote or last > first then
    for i = first, last do
      call('HSET', state, ARGV[i + shift], vote)
    end
  end
  raise_longest(ttl)
  local value = attempt .. string.format(':%d:', vote) .. owner
  for i = first, last do
    call('SET', ARGV[i], value, 'PX', ttl)
  end
  return vote
end

local function acquire(attempt, ttl, owner, first, last, shift, ticket)
  if since then
    return SITS_OUT
  end
  return not unwanted(first, last, true) and rest().refusal(attempt, ticket, first, last)
    or grant(attempt, ttl, owner, first, last, shift)
end

-- delete removes the names that hold their attempt, which is `attempt` or else
-- stands `shift` after the name, and returns an answer for each.
local function delete(first, last, attempt, shift)
  local values, own, answers = call('MGET', unpack(ARGV, first, last)), {}, {}
  for i = first, last do
    local n = i - first + 1
    if values[n] and string.find(values[n], attempt or ARGV[i + shift], 1, true) == 1 then
      own[#own + 1], answers[n] = ARGV[i], OK
    else
      answers[n] = since and SITS_OUT or REFUSED
    end
  end
  if own[1] then
    call('DEL', unpack(own))
  end
  return answers
end

-- acquire(attempt, ttl, owner, ticket, names..., counters...)
function ops.acquire(at, last)
  local count = (last - at - 3) / 2
  return acquire(ARGV[at], ARGV[at + 1], ARGV[at + 2], at + 4, last - count, count, ARGV[at + 3])
end

-- release(attempt, ticket, names...) ends a lease.
function ops.release(at, last)
  local answer = math.min(unpack(delete(at + 2, last, ARGV[at])))
  if not unwanted(at + 2, last) then
    pcall(rest().leave, ARGV[at + 1], at + 2, last)
  end
  return answer
end

-- The next two carry many operations of one name each, which share their
-- calls, and answer a list. No name stands twice.

-- acquire_each(ttl, owner, names..., counters..., attempts..., tickets...)
function ops.acquire_each(at, last)
  local ttl, owner, count, answers = ARGV[at], ARGV[at + 1], (last - at - 1) / 4, {}
  local first = at + 2
  local each = not since and unwanted(first, first + count - 1, true) and grant or acquire
  for n = 1, count do
    local i = first + n - 1
    answers[n] = outcome(pcall(each, ARGV[i + 2 * count], ttl, owner, i, i, count, ARGV[i + 3 * count]))
  end
  return answers
end

-- release_each(names..., attempts...), for leases with no ticket in a queue here.
function ops.release_each(first, last)
  local count = (last - first + 1) / 2
  last = last - count
  local ok, answers = pcall(delete, first, last, nil, count)
  if not ok then -- an ACL may deny just one of the names
    answers = {}
    for i = first, last do
      local answer = outcome(pcall(delete, i, i, nil, count))
      answers[i - first + 1] = type(answer) == 'table' and answer[1] or answer
    end
  end
  if not unwanted(first, last) then
    pcall(rest().wake, '', first, last)
  end
  return answers
end
