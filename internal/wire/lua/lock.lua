
-- Acquire and Release.

-- An operation gets the positions of its first and last argument in ARGV.
local ops = {}

-- outcome turns an error into its text, so that one operation fails alone.
local function outcome(ok, result)
  return ok and result or type(result) == 'table' and result.err or tostring(result)
end

-- rest() defines, and returns, what the files after lock.lua hold. A batch of
-- free names needs none of it, and defining it would add a third to the call's fixed cost.
local rest

local function acquire(attempt, ttl, owner, first, last, shift, ticket, gate)
  local shared = is_reader(attempt)
  local open = since or first == last and shared and may_share(attempt, ARGV[first]) or not wanted and unwanted(first, last, gate, true)
  return not open and rest().refusal(attempt, ticket, first, last, gate)
    or grant(attempt, ttl, owner, first, last, shift, shared and set_entry)
end

-- delete removes the names that hold their attempt, which is `attempt` or else
-- stands `shift` after the name, and returns an answer for each.
local function delete(first, last, attempt, shift)
  local values, own, answers = call('MGET', unpack(ARGV, first, last)), {}, {}
  for i = first, last do
    local n = i - first + 1
    if mine(values[n], attempt or ARGV[i + shift]) then
      own[#own + 1], answers[n] = ARGV[i], OK
    elseif attempt and not values[n] and is_reader(attempt) and drop_entry(ARGV[i], attempt) then
      answers[n] = OK
    else
      answers[n] = since and SITS_OUT or REFUSED
    end
  end
  if own[1] then
    call('DEL', unpack(own))
  end
  return answers, #own
end

-- acquire(attempt, ttl, owner, ticket, gate, names..., counters...)
function ops.acquire(at, last)
  local count = (last - at - 4) / 2
  return acquire(ARGV[at], ARGV[at + 1], ARGV[at + 2], at + 5, last - count, count, ARGV[at + 3], ARGV[at + 4])
end

-- acquire_wanted is acquire for a client that expects a holder or a queue, and takes the same arguments.
function ops.acquire_wanted(at, last)
  wanted = true
  return ops.acquire(at, last)
end

-- release(attempt, ticket, gate, names...) ends a lease.
function ops.release(at, last)
  local answer = math.min(unpack((delete(at + 3, last, ARGV[at]))))
  if not unwanted(at + 3, last, ARGV[at + 2]) then
    pcall(rest().leave, ARGV[at + 1], at + 3, last, ARGV[at + 2])
  end
  return answer
end

-- The next two carry many operations of one name each, which share their
-- calls, and answer a list, or one answer for all. No name stands twice.

-- grant_each is grant for many free names, with one read and one write of
-- their counters. It adds each vote to `answers` once the name's key is set.
local function grant_each(answers, ttl, owner, first, count)
  local votes, raised, format = call('HMGET', state, unpack(ARGV, first + count, first + 2 * count - 1)), {}, string.format
  for n = 1, count do
    local before = tonumber(votes[n] or 0)
    votes[n] = vote_of(before and before + 1)
    if not votes[n] then
      return
    end
    raised[2 * n - 1], raised[2 * n] = ARGV[first + count + n - 1], format('%.0f', votes[n])
  end
  call('HSET', state, unpack(raised))
  local is_long, label = tonumber(ttl) > usual, ':' .. owner
  for n = 1, count do
    local i = first + n - 1
    if is_long then
      note_ttl(ttl, ARGV[i])
    end
    call('SET', ARGV[i], ARGV[i + 2 * count] .. ':' .. raised[2 * n] .. label, 'PX', ttl)
    answers[n] = votes[n]
  end
end

-- acquire_each(ttl, owner, gate, names..., counters..., attempts..., tickets).
-- Each ticket takes 32 bytes, which are spaces if there is none. No counter stands twice.
function ops.acquire_each(at, last)
  local ttl, owner, gate, count, answers = ARGV[at], ARGV[at + 1], ARGV[at + 2], (last - at - 3) / 3, {}
  local first = at + 3
  if count > 1 and not since and unwanted(first, first + count - 1, gate, true) then
    pcall(grant_each, answers, ttl, owner, first, count)
  end
  for n = #answers + 1, count do
    local i, ticket = first + n - 1, string.match(string.sub(ARGV[last], 32 * n - 31, 32 * n), '%x*')
    answers[n] = outcome(pcall(acquire, ARGV[i + 2 * count], ttl, owner, i, i, count, ticket, gate))
  end
  return answers
end

-- release_each(gate, names..., attempts...), for leases with no ticket in a queue here.
function ops.release_each(at, last)
  local first, count = at + 1, (last - at) / 2
  last = last - count
  local ok, answers, deleted = pcall(delete, first, last, nil, count)
  if not ok then -- an ACL may deny just one of the names
    answers = {}
    for i = first, last do
      local answer = outcome(pcall(delete, i, i, nil, count))
      answers[i - first + 1] = type(answer) == 'table' and answer[1] or answer
    end
  end
  if not unwanted(first, last, ARGV[at]) then
    pcall(rest().wake, '', first, last, ARGV[at])
  end
  return deleted == count and OK or answers
end
